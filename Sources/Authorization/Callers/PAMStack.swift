/// What `pam_biod.so` says of the stack that it runs in.
package struct PAMStack: Sendable {
  package enum Naming: Sendable {
    /// The line has a `mode=`, or the module knows the service.
    case named
    /// Only `biod.conf`'s lists can vouch for it.
    case unnamed
    /// The same, but the stack was written for fprintd, and expects what that did.
    case fprintds
  }

  package var naming: Naming = .named
  /// How long the reader listens, if the module or the administrator has said.
  package var timeout: Duration?
  /// Whether it is a lock screen's that runs beside the password's, and asks only once.
  package var waitsForUnlock: Bool = false
  /// Whether its request was paused before it had to ask again.
  package var wasPaused: Bool = false

  package init() {}
}
