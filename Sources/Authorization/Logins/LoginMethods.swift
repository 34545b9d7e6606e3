/// What a user could log in with now.
package struct LoginMethods: Sendable {
  package let finger: Bool
  package let passcode: Bool
  package let areFingersLocked: Bool
  /// Whether the password would end a lockout, whether the keyring has a copy of it, and whether the caller's service
  /// is among the lock screens and greeters. Only `loginMethods` finds these out.
  package internal(set) var isLockedOut: Bool = false
  package internal(set) var keepsPassword: Bool = false
  package internal(set) var isServiceListed: Bool = false
  /// Whether the reader would listen only after a pick.
  package internal(set) var startsPaused: Bool = false
  /// For a lock screen: whether a finger would do but for the shut lid.
  package let fingerOnceLidOpens: Bool
}
