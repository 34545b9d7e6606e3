// For each line of input, makes that call of BiodKit's and prints how many milliseconds it took.

import BiodKit
import Foundation

let biod = Biod()
while let line = readLine() {
  let start = ContinuousClock.now
  switch line {
  case "checkFingerAvailable": try await biod.checkFingerAvailable()
  case "secret": _ = try await biod.secret(named: "value", reason: "Time it")
  case "secrets": _ = try await biod.secrets()
  case "keys": _ = try await biod.keys()
  case "sign": _ = try await biod.sign(nonce: "nonce", audience: "bench", key: "reused", reason: "Time it")
  default: throw POSIXError(.EINVAL)
  }
  FileHandle.standardOutput.write(Data("\((.now - start) / .milliseconds(1))\n".utf8))
}
