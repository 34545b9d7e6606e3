import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

// A lock screen's request for a finger, which it makes only once, and beside its request for the password.
extension Authority {
  /// Logs in as `logIn` does, but waits out a shut lid, a missing reader and a switch of user, and ends when the
  /// screen is unlocked in another way. `locked` is told when logind says that it is locked. `isLocked` is for a
  /// caller that was told so by an earlier daemon.
  package func unlockScreen(
    of user: String, by proof: Proof, for caller: Caller, isLocked: Bool,
    locked: @escaping @Loop () -> Void
  ) async throws -> LoggedIn {
    let owner = try await owner(named: user, for: caller)
    let sessions = seat.sessions
    try await sessions.wait { true }
    let screen = try await seat.sessions(coveredBy: caller, of: owner, isLocked: isLocked)
    let login: @Loop () async throws -> LoggedIn = { [self] in
      while true {
        try await sessions.wait { screen.isEmpty || seat.isActive(screen) }
        let loggedIn = try await run {
          let request = try await self.admitOnceReachable(caller, for: user, by: proof, on: screen)
          return try await self.logIn(request, opensKeyring: self.opensKeyring(caller, of: owner))
        } until: { [seat] in
          try await sessions.wait { !screen.isEmpty && !seat.isActive(screen) }
        }
        if let loggedIn { return loggedIn }
        caller.report(Notice.queue(.waiting(for: "another session")).progress)
      }
    }
    // Plasma's locker cannot end its own request, and would keep the reader.
    let loggedIn = try await run {
      try await withDeadline(caller.stack.timeout, login)
    } until: { [seat] in
      if !isLocked {
        try await sessions.wait { seat.isLocked(screen) }
        locked()
      }
      try await sessions.wait { !seat.isLocked(screen) }
    }
    guard let loggedIn else { throw Refusal(.cancelled, "The screen has been unlocked.") }
    return loggedIn
  }

  func isOnlyLidInTheWay(of request: Request) -> Bool {
    (try? checker.usableFingers(for: request)) == nil
      && (try? checker.usableFingers(for: request, ifLidOpens: true)) != nil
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

  private func admitOnceReachable(_ caller: Caller, for user: String, by proof: Proof, on screen: [String])
    async throws
    -> Request
  {
    try await readers.waitUntilFound()
    return try await admitWhile { request in
      // A greeter, which would wait for ever, is told at once that the reader is missing.
      seat.isLocked(screen) && checker.obstacles(to: request).finger?.kind == .readerUnavailable
        || isOnlyLidInTheWay(of: request)
    } admitting: {
      try await admit(caller, for: user, to: Intent(proof: proof))
    }
  }
}
