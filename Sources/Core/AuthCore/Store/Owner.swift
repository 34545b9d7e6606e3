import BiodPosix

/// Whose a record is: a name, byte for byte, together with its uid. So a new account under an old name, or
/// an old uid under a new name, inherits nothing.
package struct Owner: Codable, Hashable, Sendable {
  /// Of the records that are about the store itself. No user's name is empty.
  package static let store: Owner = Owner(name: "", uid: nil)

  package let name: String
  /// Nil for a name that the user database does not have.
  package let uid: UInt32?
  /// What follows the uid once the account has gone, such as `~1`. No account is ever that owner.
  private var retirement: String?

  package init(name: String, uid: UInt32?) {
    self.name = name
    self.uid = uid
  }

  /// Whoever has this name now.
  package init(named name: String) { self.init(name: name, uid: SystemUser.uid(named: name)) }

  /// From a row. Its `uidText` is the same again, whatever the row had.
  init(name: String, uidText: String) {
    let digits = uidText.prefix { $0 != "~" }
    self.init(name: name, uid: UInt32(digits).flatMap { String($0) == digits ? $0 : nil })
    let rest = uid == nil ? uidText : String(uidText[digits.endIndex...])
    retirement = rest.isEmpty ? nil : rest
  }

  var uidText: String { (uid.map { String($0) } ?? "") + (retirement ?? "") }

  package var id: String { "\(uidText):\(name)" }

  package var isRetired: Bool { retirement != nil }

  /// False once the account has gone, been renamed, or been given another uid.
  package var isCurrent: Bool { !isRetired && self == Owner(named: name) }

  /// The same, but true while the user database cannot say.
  package var mayBeCurrent: Bool { isCurrent || !isRetired && SystemUser.exists(name) == nil }

  /// Where this owner's records are kept once the account has gone: the first such place that is not `taken`.
  package func retired(avoiding taken: [Owner]) -> Owner {
    var (retired, count) = (self, 0)
    repeat {
      count += 1
      retired.retirement = "~\(count)"
    } while taken.contains(retired)
    return retired
  }

  package func isNamed(_ other: String) -> Bool { Name(name) == Name(other) }

  package static func == (left: Owner, right: Owner) -> Bool {
    left.uid == right.uid && left.isNamed(right.name) && left.retirement == right.retirement
  }

  package func hash(into hasher: inout Hasher) {
    hasher.combine(Name(name))
    hasher.combine(uid)
  }
}
