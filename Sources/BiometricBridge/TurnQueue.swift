import BiodEventLoop

/// Who wants the readers.
package struct Claimant: Sendable {
  /// Which of a reader's faults a request waits out. The last also has a reader that fails reset, a few times.
  package enum Patience: Comparable, Sendable {
    case none, heat, heatAndUnplugging
  }

  /// Shown to whoever waits behind it.
  package let name: String
  /// Who ran it.
  package let uid: UInt32?
  package let isLockScreen: Bool
  package var patience: Patience = .heat
  /// For a request with no deadline: after this long it lets anyone who waits go first.
  package var yieldsAfter: Duration?

  package init(name: String, uid: UInt32?, isLockScreen: Bool) {
    self.name = name
    self.uid = uid
    self.isLockScreen = isLockScreen
  }
}

/// Decides whose turn it is. One turn holds all the readers, so one touch can answer only one request.
///
/// The newest lock screen comes first, and takes over from anyone. While the seat is locked nobody else
/// is served. Otherwise it is first come, first served; but of those that have overstayed, the newest is likeliest
/// to have somebody in front of it.
@Loop package final class TurnQueue {
  package var isSeatLocked: Bool = false { didSet { advance() } }
  /// Users who have been switched away from. Their requests, lock screens too, wait for their return.
  package var usersAway: Set<UInt32> = [] { didSet { advance() } }
  private(set) var holder: Turn?
  private var turns: [Turn] = []
  private let changes: Condition

  init(changes: Condition) { self.changes = changes }

  /// Returns once no turn that has ended is still letting go of a reader.
  package func waitUntilSettled() async throws {
    try await changes.wait { holder.map { holder in turns.contains { $0 === holder } } ?? true }
  }

  func join(_ turn: Turn) {
    turns.append(turn)
    advance()
  }

  func leave(_ turn: Turn) {
    turns.removeAll { $0 === turn }
    advance()
  }

  /// Whoever is in line at a touch must not be approved by that same finger.
  func noteTouch(by turn: Turn) { for other in turns where other !== turn { other.mustSeeLift = true } }

  /// What `turn` is waiting for, unless it is about to be served.
  func obstacle(to turn: Turn) -> String? {
    next === turn ? nil : next?.claimant.name ?? "the lock screen"
  }

  func advance() {
    if let holder, holder !== next {
      holder.letGo { [self] fingerIsResting in
        self.holder = nil
        if fingerIsResting { noteTouch(by: holder) }
        advance()
      }
    } else {
      holder = next
    }
    changes.broadcast()
  }

  private var next: Turn? {
    let turns = turns.filter { $0.claimant.uid.map(usersAway.contains) != true }
    if let lockScreen = turns.last(where: \.claimant.isLockScreen) { return lockScreen }
    return isSeatLocked ? nil : turns.first { !$0.hasOverstayed } ?? turns.last
  }
}
