import BiodAuthCore
import BiodEventLoop
import BiodPAMClient
import BiodPosix
import BiodProtocol

/// Checks system passwords through PAM, each in a child process: one at a time for a user, and more
/// slowly after each wrong one.
@Loop package final class SystemPassword {
  private final class Guesses {
    let gate: Gate
    var attempts = Attempts()

    @Loop init() { gate = Gate() }
  }

  private static let limit = AttemptLimit { $0 == 0 ? 0 : 1 << min($0 - 1, 5) }

  private let command: [String]
  private let clock: () -> Timestamp
  private var users: [Name: Guesses] = [:]
  private var children: Set<Int32> = []

  /// `command` is run with the user's name added, and the password on its standard input.
  package init(command: [String], clock: @escaping () -> Timestamp) {
    self.command = command
    self.clock = clock
  }

  /// Whether `pid` is checking a password. It must get no finger, whatever its PAM stack asks for.
  package func isChild(_ pid: Int32) -> Bool { children.contains(pid) }

  package func isChecking(_ user: String) -> Bool { users[Name(user)]?.gate.isIdle == false }

  func accepts(_ password: String, of user: String) async throws -> Bool {
    guard (1...PasswordCheck.sizeLimit).contains(password.utf8.count), !password.utf8.contains(0) else {
      throw Refusal(.wrongPassword, Phrase("Incorrect password: it is empty, or not one that PAM can check"))
    }
    let guesses = users[Name(user)] ?? Guesses()
    users[Name(user)] = guesses
    return try await guesses.gate.pass {
      if case .waiting(let seconds) = Self.limit.standing(after: guesses.attempts, at: clock()) {
        try await pause(for: .seconds(seconds))
      }
      let before = guesses.attempts
      guesses.attempts.fail(at: clock())  // Before the check, so that hanging up does not dodge the delay.
      // The delay stays unless the password was right, or PAM never saw it. Otherwise a stack that passes the
      // right password, and fails in some other way for a wrong one, could be asked without limit.
      let child: ChildProcess
      do { child = try ChildProcess(command + [user], input: Array(password.utf8)) } catch {
        guesses.attempts = before
        throw error
      }
      switch try await outcome(of: child) {
      case .right:
        guesses.attempts = Attempts()
        return true
      case .wrong: return false
      case .needsMore:
        throw Refusal(
          .unavailable,
          Phrase(
            "The password could not be checked, because PAM also asks for something else, such as a one-time code."
          )
            + Refusal.passwordOnlyStack)
      case .notTried:
        guesses.attempts = before
        fallthrough
      case .failed:
        throw Refusal(.unavailable, Phrase("The password could not be checked. Look at /etc/pam.d/biod."))
      }
    }
  }

  private func outcome(of child: ChildProcess) async throws -> PasswordCheck.Outcome {
    children.insert(child.pid)
    defer { children.remove(child.pid) }
    let status = try await withDeadline(.seconds(30)) { try await child.status() }
    return status.flatMap(PasswordCheck.Outcome.init) ?? .failed
  }
}
