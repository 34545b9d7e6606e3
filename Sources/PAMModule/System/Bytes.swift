import BiodCPAM

/// Text is bytes here: `String` would bring Unicode's tables into every host.
typealias Text = [UInt8]

func text(_ literal: StaticString) -> Text { literal.withUTF8Buffer { Text($0) } }

func bytes(of string: UnsafeRawPointer?) -> Text {
  guard let string else { return [] }
  return Text(
    UnsafeRawBufferPointer(start: string, count: strlen(string.assumingMemoryBound(to: CChar.self))))
}

extension Text {
  var terminated: [CChar] { map { CChar(truncatingIfNeeded: $0) } + [0] }

  /// The value of a run of decimal digits, up to nine of them.
  var number: Int? {
    guard count > 0, count < 10, allSatisfy({ $0 >= 0x30 && $0 <= 0x39 }) else { return nil }
    return reduce(0) { $0 * 10 + Int($1 - 0x30) }
  }

  init(number: Int32) { self = (number >= 10 ? Text(number: number / 10) : []) + [0x30 + UInt8(number % 10)] }

  /// Whether this is one of the space-separated words.
  func isAmong(_ words: StaticString) -> Bool {
    text(words).split(separator: 0x20).contains { $0.elementsEqual(self) }
  }
}

/// What was typed: one NUL-terminated copy, wiped when it goes.
final class Answer {
  /// `PAM_MAX_RESP_SIZE` is 512, but a longer password must still reach the next module whole.
  static let capacity = 4096

  let storage = UnsafeMutablePointer<CChar>.allocate(capacity: capacity + 1)

  init(copying source: UnsafePointer<CChar>?) {
    storage.initialize(repeating: 0, count: Self.capacity + 1)
    if let source { strncpy(storage, source, Self.capacity) }
  }

  deinit {
    explicit_bzero(storage, Self.capacity)
    storage.deallocate()
  }

  var count: Int { strlen(storage) }

  var isBlank: Bool { strspn(storage, text(" ").terminated) == count }

  var isSixDigits: Bool { count == 6 && strspn(storage, text("0123456789").terminated) == 6 }
}

/// The start of a small file, or nothing if it cannot be read.
func contents(of path: Text) -> Text {
  let file = libc_open(path.terminated, O_RDONLY)
  guard file >= 0 else { return [] }
  defer { close(file) }
  var bytes = Text(repeating: 0, count: 1024)
  let count = max(0, read(file, &bytes, 1024))
  return Text(bytes[..<count])
}

/// The process at the other end of a Unix socket, as the kernel names it.
struct Peer {
  let pid: Int32
  let uid: UInt32

  init?(of socket: Int32) {
    var peer: (pid: Int32, uid: UInt32, gid: UInt32) = (0, .max, .max)  // struct ucred
    var size = socklen_t(MemoryLayout.size(ofValue: peer))
    guard getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 else { return nil }
    (pid, uid) = (peer.pid, peer.uid)
  }
}

/// Milliseconds on a clock that never jumps.
func now() -> Int64 {
  var time = timespec()
  clock_gettime(CLOCK_MONOTONIC, &time)
  return Int64(time.tv_sec) * 1000 + Int64(time.tv_nsec) / 1_000_000
}

/// Waits until one of the descriptors is readable, and returns the first such; or nil at `deadline`.
/// Negative descriptors are skipped.
func firstReadable(of descriptors: [Int32], until deadline: Int64?) -> Int32? {
  var polled = descriptors.map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
  while true {
    let wait = deadline.map { Int32(clamping: max(0, $0 - now())) } ?? -1
    let count = poll(&polled, nfds_t(descriptors.count), wait)
    if count >= 0 || libc_errno() != EINTR { return polled.first { $0.revents != 0 }?.fd }
  }
}
