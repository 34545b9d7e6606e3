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
      throw Refusal(.wrongPassword, "Incorrect password: it is empty, or not one that PAM can check")
    }
    let guesses = users[Name(user)] ?? Guesses()
    users[Name(user)] = guesses
    return try await guesses.gate.pass {
      if case .waiting(let seconds) = Self.limit.standing(after: guesses.attempts, at: clock()) {
        try await pause(for: .seconds(seconds))
      }
      let before = guesses.attempts
      guesses.attempts.fail(at: clock())  // Before the check, so that hanging up does not dodge the delay.
      do {
        let isRight = try await askChild(password, of: user)
        if isRight { guesses.attempts = Attempts() }
        return isRight
      } catch {
        if !Task.isCancelled { guesses.attempts = before }  // A failure of ours is no guess.
        throw error
      }
    }
  }

  private func askChild(_ password: String, of user: String) async throws -> Bool {
    let child = try ChildProcess(command + [user], input: Array(password.utf8))
    children.insert(child.pid)
    defer { children.remove(child.pid) }
    let status = try await withDeadline(.seconds(30)) { try await child.status() }
    guard status == 0 || status == PasswordCheck.wrongStatus else {
      throw Refusal(.unavailable, "The password could not be checked. Look at /etc/pam.d/biod.")
    }
    return status == 0
  }
}
