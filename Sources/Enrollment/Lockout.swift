import BiodAuthCore
import BiodPosix
import BiodProtocol

/// A user's wrong fingers and wrong passcodes, and what follows from them.
package struct Lockout: Codable, Equatable, Sendable {
  private static let fingerLimit = AttemptLimit(closesAfter: 5)
  private static let passcodeLimit = AttemptLimit(closesAfter: 10) { $0 == 5 ? 15 * 60 : 0 }

  package var fingers: Attempts = Attempts()
  package var passcodes: Attempts = Attempts()

  package init() {}

  package func fingerRefusal(at now: Timestamp) -> Refusal? {
    guard Self.fingerLimit.standing(after: fingers, at: now) != .open else { return nil }
    return Refusal(
      .lockedOut, Phrase("Fingers are locked after five wrong tries. Use your passcode or password."))
  }

  package func passcodeRefusal(at now: Timestamp) -> Refusal? {
    switch Self.passcodeLimit.standing(after: passcodes, at: now) {
    case .open: nil
    case .waiting(let seconds):
      Refusal(
        .lockedOut,
        Phrase(
          Int((seconds + 59) / 60), one: "Too many wrong passcodes. Wait {n} min, or use your password.",
          other: "Too many wrong passcodes. Wait {n} min, or use your password."))
    case .closed:
      Refusal(.lockedOut, Phrase("The passcode is disabled after ten wrong tries. Use your password."))
    }
  }

  /// A finger does not forgive wrong passcodes: the owner's daily touches would renew a guesser's tries.
  package mutating func forgive(after method: AuthMethod) {
    fingers = Attempts()
    if method != .finger { passcodes = Attempts() }
  }
}
