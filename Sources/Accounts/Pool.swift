import AccountProtocol
import Dispatch
import Synchronization

/// A few things that many threads take turns with. It refuses sooner than let a queue grow without end.
final class Pool<Item>: @unchecked Sendable {
  private struct Shelf: @unchecked Sendable {
    var items: [Item]
    var wanted = 0
  }

  private let shelf: Mutex<Shelf>
  private let free: DispatchSemaphore
  private let limit: Int

  init(_ items: [Item], queue: Int = 1000) {
    shelf = Mutex(Shelf(items: items))
    free = DispatchSemaphore(value: items.count)
    limit = items.count + queue
  }

  func with<Result>(_ body: (Item) throws -> Result) throws -> Result {
    let place = shelf.withLock {
      $0.wanted += 1
      return $0.wanted
    }
    defer { shelf.withLock { $0.wanted -= 1 } }
    guard place <= limit, free.wait(timeout: .now() + 10) == .success else {
      throw Problem(.unavailable, "The server is busy. Please try again.", retryAfter: 1)
    }
    defer { free.signal() }
    let taken = shelf.withLock { Shelf(items: [$0.items.removeLast()]) }
    defer { shelf.withLock { $0.items += taken.items } }
    return try body(taken.items[0])
  }
}
