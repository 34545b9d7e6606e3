/// What opens a user's login keyring, such as GNOME's or KWallet, when they log in without their password.
package enum KeyringOpening: String, Codable, CaseIterable, Sendable {
  /// The daemon keeps the password, and gives it to the login.
  case finger
  /// The first login takes the password.
  case password
  /// Nothing does, so the keyring asks when it is needed.
  case off

  /// For a sentence that starts "The keyring".
  package var effect: String {
    switch self {
    case .finger: "opens with your finger"
    case .password: "opens with the password, which your first login takes"
    case .off: "asks for the password when it is needed"
    }
  }
}

package struct SetKeyring: VarlinkMethod {
  package let user: String?
  package let opening: KeyringOpening
  package let password: String?

  package init(user: String?, opening: KeyringOpening, password: String?) {
    self.user = user
    self.opening = opening
    self.password = password
  }
}
