import BiodBus
import BiodEventLoop

/// logind's local sessions, kept up to date so that a login needs one round trip.
@Loop package final class LocalSessions {
  package enum State {
    /// It is not yet known whether logind runs.
    case unknown
    case absent
    /// This is final: if logind dies, questions to it fail.
    case present(Logind)
  }

  package enum Event {
    case appeared(Logind)
    case fallingAsleep
    case woke(Logind)
    /// A session is being locked, was switched away from, or has ended.
    case left(session: String, user: UInt32?, wasInFront: Bool)
    case changed
  }

  private static let firstRetryDelay = Duration.milliseconds(100)

  package var onEvent: @Loop (Event) -> Void = { _ in }
  package private(set) var state: State = .unknown
  /// By object path.
  package private(set) var all: [String: Logind.Session] = [:]
  package private(set) var isRefreshing: Bool = false
  private let changes = Condition()
  private var isStale = false
  private var retry: Task<Void, Never>?
  private var retryDelay = firstRetryDelay
  /// What was announced while the sessions were being read again.
  private var lateUpdates: [(session: String, facts: BusValue)] = []

  package init() {}

  package func doWithoutLogind() { if case .unknown = state { become(.absent) } }

  package func follow(on bus: Bus) async {
    let logind = Logind(bus: bus)
    let exists = await logind.follow { [self] event in
      switch event {
      case .appeared:
        become(.present(logind))
        refresh()
        onEvent(.appeared(logind))
      case .fallingAsleep: onEvent(.fallingAsleep)
      case .woke: onEvent(.woke(logind))
      case .lockRequested(let path):
        onEvent(.left(session: path, user: all[path]?.uid, wasInFront: all[path]?.isActive == true))
      case .updated(let path, let facts):
        if isRefreshing { lateUpdates.append((path, facts)) }
        var updated = all
        updated[path]?.update(facts)
        if all[path] != nil { adopt(updated) }
      case .sessionsChanged: refresh()
      }
    }
    if !exists { doWithoutLogind() }
  }

  /// Waits, for half a second at most, until the state and the sessions are known.
  package func settle() async {
    guard !isKnown else { return }
    try? await withDeadline(.milliseconds(500)) { [self] in try await wait { true } }
  }

  /// Waits until the state and the sessions are known, and `isTrue` of them.
  package func wait(until isTrue: () -> Bool) async throws {
    try await changes.wait { isKnown && isTrue() }
  }

  /// The first thing that `find` finds. It is tried once the sessions are known, and again after each change.
  package func first<Value>(_ find: @Loop () async -> Value?) async throws -> Value {
    var seen: Int?
    while true {
      try await wait { changes.count != seen }
      seen = changes.count
      if let found = await find() { return found }
    }
  }

  /// Has those who `wait` look again, since something else that they test has changed.
  package func recheck() { changes.broadcast() }

  private var isKnown: Bool { if case .unknown = state { false } else { !isRefreshing } }

  private func become(_ state: State) {
    self.state = state
    changes.broadcast()
  }

  private func refresh() {
    isStale = true
    guard !isRefreshing else { return }
    isRefreshing = true
    Loop.spawn { [self] in
      while isStale, case .present(let logind) = state {
        isStale = false
        var (found, isWhole) = await logind.localSessions(known: all)
        if isWhole { retryDelay = Self.firstRetryDelay } else { refreshLater() }
        for (path, facts) in lateUpdates { found[path]?.update(facts) }
        lateUpdates = []
        adopt(found)
      }
      isRefreshing = false
      changes.broadcast()
    }
  }

  private func refreshLater() {
    retry?.cancel()
    retry = Loop.spawn { [self, retryDelay] in if (try? await pause(for: retryDelay)) != nil { refresh() } }
    retryDelay = min(retryDelay * 2, .seconds(10))
  }

  private func adopt(_ new: [String: Logind.Session]) {
    for (path, old) in all where old.isAttended && new[path]?.isAttended != true {
      onEvent(.left(session: path, user: old.uid, wasInFront: true))
    }
    all = new
    onEvent(.changed)
    changes.broadcast()
  }
}
