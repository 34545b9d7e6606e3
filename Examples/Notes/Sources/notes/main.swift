import BiodKit
import Foundation

func say(_ line: String) { FileHandle.standardOutput.write(Data("\(line)\n".utf8)) }

var biod = Biod()
biod.onProgress = { say($0.message) }

do {
  try await biod.checkFingerAvailable()
  try await biod.authenticate(reason: "Open your notes")
  say("It is you.")

  // A secret that only a finger releases.
  if try await !biod.secrets().contains(where: { $0.name == "notes/first" }) {
    try await biod.setSecret(Data("buy milk".utf8), named: "notes/first", policy: .finger)
  }
  let note = try await biod.secret(named: "notes/first", reason: "Read your first note")
  say("The note says: \(String(decoding: note, as: UTF8.self))")

  // A server keeps the public key, sends a nonce, and checks the statement that comes back.
  let known = try await biod.keys().first { $0.name == "notes/sync" }
  let key = if let known { known } else { try await biod.createKey(named: "notes/sync") }
  let (server, nonce) = ("https://notes.example", UUID().uuidString)
  let signed = try await biod.sign(nonce: nonce, audience: server, key: key.name, reason: "Sync your notes")
  say(
    "The server accepts: \(try Statement(verifying: signed, jwk: key.jwk, audience: server, nonce: nonce).amr)"
  )
  do { _ = try Statement(verifying: signed, jwk: key.jwk, audience: server, nonce: "the next nonce") } catch {
    say("A replay is refused: \(error)")
  }

  // Cancelling a task withdraws its request. This one is cancelled as soon as the reader listens.
  let (cues, cued) = AsyncStream<Void>.makeStream()
  biod.onProgress = { _ in cued.finish() }
  let request = Task { [biod] in try await biod.authenticate(reason: "Never mind") }
  for await _ in cues {}
  request.cancel()
  try await request.value
} catch let refusal as Refusal {
  say("Stopped (\(refusal.kind)): \(refusal)")
}
