import BiodPosix

/// Whose a record is: a name, byte for byte, together with its uid. So a new account under an old name, or
/// an old uid under a new name, inherits nothing.
package struct Owner: Codable, Hashable, Sendable {
  package let name: String
  /// Nil for a name that the user database does not have.
  package let uid: UInt32?

  package init(name: String, uid: UInt32?) {
    self.name = name
    self.uid = uid
  }

  /// Whoever has this name now.
  package init(named name: String) { self.init(name: name, uid: SystemUser.uid(named: name)) }

  var uidText: String { uid.map { String($0) } ?? "" }

  package var id: String { "\(uidText):\(name)" }

  /// False once the account has gone, been renamed, or been given another uid.
  package var isCurrent: Bool { self == Owner(named: name) }

  package func isNamed(_ other: String) -> Bool { Name(name) == Name(other) }

  package static func == (left: Owner, right: Owner) -> Bool {
    left.uid == right.uid && left.isNamed(right.name)
  }

  package func hash(into hasher: inout Hasher) {
    hasher.combine(Name(name))
    hasher.combine(uid)
  }
}
