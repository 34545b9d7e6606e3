import BiodCSodium
import Synchronization

/// Memory that is locked against swapping, left out of core dumps, fenced by guard pages, and wiped.
final class GuardedBytes: @unchecked Sendable {
  /// All that takes ten system calls, so the place of the last signing key is kept, wiped, for the next.
  nonisolated(unsafe) private static let spare = Atomic<UnsafeMutableRawPointer?>(nil)

  let pointer: UnsafeMutablePointer<UInt8>
  let count: Int

  init(count: Int) {
    prepareSodium()
    let kept = count == SigningKey.size ? Self.spare.exchange(nil, ordering: .acquiringAndReleasing) : nil
    guard let memory = kept ?? sodium_malloc(count) else { preconditionFailure("out of memory") }
    pointer = memory.bindMemory(to: UInt8.self, capacity: count)
    self.count = count
  }

  deinit {
    guard count == SigningKey.size else {
      sodium_free(pointer)
      return
    }
    sodium_memzero(pointer, count)
    sodium_free(Self.spare.exchange(pointer, ordering: .acquiringAndReleasing))
  }
}
