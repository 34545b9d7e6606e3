import BiodPosix

/// One state, and those who watch it.
final class StateFeed: Sendable {
  private let feed = Lock(
    (state: AccountState.signedOut(nil), watchers: [Int: AsyncStream<AccountState>.Continuation](), serial: 0)
  )

  var state: AccountState { feed.withLock { $0.state } }

  func set(_ state: AccountState) {
    feed.withLock {
      guard $0.state != state else { return }
      $0.state = state
      for watcher in $0.watchers.values { watcher.yield(state) }
    }
  }

  func states() -> AsyncStream<AccountState> {
    let (stream, watcher) = AsyncStream<AccountState>.makeStream(bufferingPolicy: .bufferingNewest(64))
    let id = feed.withLock {
      $0.serial += 1
      $0.watchers[$0.serial] = watcher
      watcher.yield($0.state)
      return $0.serial
    }
    watcher.onTermination = { [weak self] _ in self?.feed.withLock { $0.watchers[id] = nil } }
    return stream
  }

  /// Passes through `signingIn`, and ends in the session that `current` then finds, if any.
  func signingIn(current: () -> AccountState?, _ attempt: () async throws -> User) async throws(Problem)
    -> User
  {
    set(.signingIn)
    do {
      let user = try await attempt()
      set(current() ?? .signedOut(nil))
      return user
    } catch {
      let problem = Problem(error)
      set(current() ?? .signedOut(problem))
      throw problem
    }
  }
}
