import BiodAccountProtocol
import BiodPosix
import Dispatch
import Synchronization

/// A few things that many threads take turns with. It refuses sooner than let a queue grow without end.
final class Pool<Item>: Sendable {
  private let items: Lock<[Item]>
  private let free: DispatchSemaphore
  private let wanted = Atomic(0)
  private let limit: Int

  init(_ items: [Item], queue: Int = 1000) {
    self.items = Lock(items)
    free = DispatchSemaphore(value: items.count)
    limit = items.count + queue
  }

  func with<Result>(_ body: (Item) throws -> Result) throws -> Result {
    let place = wanted.add(1, ordering: .relaxed).newValue
    defer { wanted.subtract(1, ordering: .relaxed) }
    guard place <= limit, free.wait(timeout: .now() + 10) == .success else {
      throw Problem(.unavailable, "The server is busy. Please try again.", retryAfter: 1)
    }
    defer { free.signal() }
    let item = items.withLock { $0.removeLast() }
    defer { items.withLock { $0.append(item) } }
    return try body(item)
  }
}
