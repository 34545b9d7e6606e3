import CSodium

/// Memory that is locked against swapping, left out of core dumps, fenced by guard pages, and wiped.
final class GuardedBytes: @unchecked Sendable {
  let pointer: UnsafeMutablePointer<UInt8>
  let count: Int

  init(count: Int) {
    prepareSodium()
    guard let memory = sodium_malloc(count) else { preconditionFailure("out of memory") }
    pointer = memory.bindMemory(to: UInt8.self, capacity: count)
    self.count = count
  }

  deinit { sodium_free(pointer) }
}
