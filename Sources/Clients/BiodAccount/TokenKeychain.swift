import BiodBase64
import BiodPosix
import FoundationEssentials

/// One `open` secret in `biod`.
struct TokenKeychain: Sendable {
  let biod: Biod
  let name: String
  /// A file that says the secret is to be deleted, for when that could not be done at once.
  let marker: String

  var isRunning: Bool { (try? biod.callBlocking(GetStatus(user: nil))) != nil }

  func load() throws -> KeptSession? {
    do {
      // Were it not `open`, someone else has put it there, and asking for it would light the reader.
      guard try biod.callBlocking(DescribeSecret(user: nil, name: name)).secret.policy == .open else {
        throw Problem.setupFailed
      }
      let data = try biod.callBlocking(GetSecret(user: nil, proof: nil, reason: nil, name: name)).data()
      let session = try JSONDecoder().decode(KeptSession.self, from: data)
      guard [session.received, session.active, session.reported].allSatisfy({ (0..<1 << 50).contains($0) })
      else {
        throw Problem.setupFailed
      }
      return session
    } catch let refusal as Refusal where refusal.kind == .notFound {
      return nil
    }
  }

  func save(_ session: KeptSession) throws {
    let value = Base64.standard.encode(Array(try JSONEncoder().encode(session)))
    _ = try biod.callBlocking(
      SetSecret(user: nil, proof: Self.noProof, name: name, policy: .open, value: value))
    Files.remove(marker)
  }

  var isDisowned: Bool { (try? Files.read(marker)) != nil }

  func disown() { try? Files.create(marker, holding: []) }

  func delete() {
    do { _ = try biod.callBlocking(DeleteSecret(user: nil, proof: Self.noProof, name: name)) } catch {
      guard error.kind == .notFound else { return disown() }
    }
    Files.remove(marker)
  }

  /// An `open` secret asks for none. This one is refused at once, and not counted, should another be asked.
  private static let noProof = Proof.password("")
}
