import BiodEnrollment
import BiodEventLoop
import BiodProtocol

// A lock screen's request for a finger, which it makes only once, and beside its request for the password.
extension Authority {
  /// Logs in as `logIn` does, but waits out a shut lid and a missing reader, and ends when the screen is unlocked
  /// in another way. `locked` is told when logind says that it is locked. `isLocked` is for a caller that was told
  /// so by an earlier daemon.
  package func unlockScreen(
    of user: String, by proof: Proof, for caller: Caller, within limit: Duration?, isLocked: Bool,
    locked: @escaping @Loop () -> Void
  ) async throws -> LoggedIn {
    let owner = try owner(named: user, for: caller)
    let result = Promise<LoggedIn>()
    let login = Loop.spawn { [self] in
      do {
        let loggedIn = try await withDeadline(limit) { [self] in
          var request = try await admitOnceReachable(caller, for: user, isLocked: isLocked)
          request.claimant.patience = .heatAndUnplugging
          return try await logIn(request, by: proof, within: nil, opensKeyring: isLoginService(caller))
        }
        result.fulfil(loggedIn)
      } catch { result.fail(error) }
    }
    // Plasma's locker cannot end its own request, and would keep the reader.
    let unlock = Loop.spawn { [seat] in
      guard (try? await seat.waitForUnlock(of: owner, isLocked: isLocked, locked: locked)) != nil else {
        return
      }
      result.fail(Refusal(.cancelled, "The screen has been unlocked."))
    }
    defer { for task in [login, unlock] { task.cancel() } }
    return try await result.value()
  }

  func isOnlyLidInTheWay(of request: Request) -> Bool {
    var ifLidOpens = request
    ifLidOpens.canReach = { _ in true }
    return (try? checker.usableFingers(for: request)) == nil
      && (try? checker.usableFingers(for: ifLidOpens)) != nil
  }

  /// logind does not announce the lid, so this asks again and again.
  private func admitOnceReachable(_ caller: Caller, for user: String, isLocked: Bool) async throws -> Request
  {
    try await seat.sessions.wait { true }
    try await readers.waitUntilFound()
    while true {
      let request = try await admit(caller, for: user)
      // After a restart, the user may have been switched away from, or the reader unplugged.
      let canPass =
        isLocked && [.passwordOnly, .readerUnavailable].contains(checker.obstacles(to: request).finger?.kind)
      guard canPass || isOnlyLidInTheWay(of: request) else { return request }
      try await pause(for: readers.justWoke ? .milliseconds(100) : .seconds(1))
    }
  }
}
