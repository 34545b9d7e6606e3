import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodPresence
import BiodProtocol

/// A lock screen's request for a finger, which it makes only once, and beside its request for the password.
@Loop package struct LockScreens {
  let approver: Approver
  let checker: PresenceChecker
  let logins: Logins
  let readers: Readers
  let seat: Seat

  package func getScreenLock(_ call: GetScreenLock, for caller: Caller) -> ScreenLock {
    seat.locks[caller.uid]
  }

  /// Logs in as `Logins` does, but waits out a shut lid, a missing reader and a switch of user, and ends when the
  /// screen is unlocked in another way. `locked` is told when logind says that it is locked. `isLocked` is for a
  /// caller that was told so by an earlier daemon.
  package func unlockScreen(
    of user: String, by proof: Proof, for caller: Caller, isLocked: Bool,
    locked: @escaping @Loop () -> Void
  ) async throws -> LoggedIn {
    let owner = try await approver.owner(named: user, for: caller)
    try await seat.sessions.wait { true }
    let screen = try await seat.sessions(coveredBy: caller, of: owner, isLocked: isLocked)
    // Plasma's locker cannot end its own request, and would keep the reader.
    let loggedIn = try await run {
      try await withDeadline(caller.stack.timeout) {
        try await logIn(user, by: proof, for: caller, whileOn: screen)
      }
    } until: {
      if !isLocked {
        try await seat.sessions.wait { seat.isLocked(screen) }
        locked()
      }
      try await seat.sessions.wait { !seat.isLocked(screen) }
    }
    guard let loggedIn else { throw Refusal(.cancelled, "The screen has been unlocked.") }
    return loggedIn
  }

  /// Admits the request again and again, for as long as it must wait: logind does not announce the lid.
  func admitWhile(_ mustWait: (Request) -> Bool, admitting admit: () async throws -> Request) async throws
    -> Request
  {
    while true {
      let request = try await admit()
      guard mustWait(request) else { return request }
      try await pause(for: readers.justWoke ? .milliseconds(100) : .seconds(1))
    }
  }

  /// It lets go of the reader while another session is in front.
  private func logIn(_ user: String, by proof: Proof, for caller: Caller, whileOn screen: [String])
    async throws -> LoggedIn
  {
    while true {
      try await seat.sessions.wait { screen.isEmpty || seat.isActive(screen) }
      let loggedIn = try await run {
        try await logins.logIn(admitOnceReachable(caller, for: user, by: proof, on: screen), for: caller)
      } until: {
        try await seat.sessions.wait { !screen.isEmpty && !seat.isActive(screen) }
      }
      if let loggedIn { return loggedIn }
      caller.report(Notice.queue(.waiting(for: "another session")).progress)
    }
  }

  private func admitOnceReachable(_ caller: Caller, for user: String, by proof: Proof, on screen: [String])
    async throws -> Request
  {
    try await readers.waitUntilFound()
    return try await admitWhile { request in
      // A greeter, which would wait for ever, is told at once that the reader is missing.
      seat.isLocked(screen) && checker.obstacles(to: request).finger?.kind == .readerUnavailable
        || checker.isOnlyLidInTheWay(of: request)
    } admitting: {
      try await approver.admit(caller, for: user, to: Intent(proof: proof))
    }
  }
}
