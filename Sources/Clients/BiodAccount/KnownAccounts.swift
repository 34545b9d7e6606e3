import BiodPosix
import FoundationEssentials

/// What this machine remembers of an account. None of it lets anyone in.
package struct KnownAccount: Codable, Sendable {
  package let id: String
  package var email: String?
  package var hasPassword: Bool = true
  /// The name of its key in `biod`, which outlasts a registration.
  var key: String?
  /// Keys that are not registered: one made for a registration that failed, or one of another method.
  var spareKeys: [String] = []
  package var device: Device?
  /// A registration that can no longer sign in, to be revoked when another takes its place.
  var retired: String?
  /// What the server gave at the last sign-in, to know this client by.
  var knownClient: String?
  var choice: MethodChoice?
  /// Whether a finger could have been chosen then.
  var hadReader = false
}

/// One app's accounts at one server, in a file under the XDG state folder. The last one used is first.
struct KnownAccounts: Sendable {
  let folder: String
  let name: String

  var all: [KnownAccount] {
    (try? JSONDecoder().decode([KnownAccount].self, from: Data(Files.read("\(folder)/\(name).json")))) ?? []
  }

  /// Shuts out this app's other processes, for as long as the descriptor lives.
  func lock(_ what: String) throws -> Descriptor {
    try Files.makeFolder(folder, mode: 0o700)
    return try Files.lock("\(folder)/\(name).\(what).lock")
  }

  func update(_ id: String, _ change: (inout KnownAccount) -> Void) throws {
    try withExtendedLifetime(lock("accounts")) {
      let all = all
      var account = all.first { $0.id == id } ?? KnownAccount(id: id)
      change(&account)
      try Files.writeDurably(
        Array(JSONEncoder().encode([account] + all.filter { $0.id != id })), named: "\(name).json", in: folder
      )
    }
  }
}
