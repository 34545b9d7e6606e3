import BiodCLinux
import Glibc

/// An open file descriptor, closed when the last reference to it goes.
package final class Descriptor: Sendable {
  package static let input = Descriptor(owning: STDIN_FILENO)
  package static let output = Descriptor(owning: STDOUT_FILENO)
  package static let errors = Descriptor(owning: STDERR_FILENO)

  package let number: Int32
  /// Closing another process's file can block, as on a network share, so a thread of its own does that.
  private let isForeign: Bool

  package init(owning number: Int32, isForeign: Bool = false) {
    (self.number, self.isForeign) = (number, isForeign)
  }

  convenience init(path: String, flags: Int32) throws(SystemError) {
    self.init(owning: try attempt("open \(path)") { open(path, flags | O_CLOEXEC, 0o600) })
  }

  deinit {
    if !isForeign || (try? startThread { [number] in close(number) }) == nil { close(number) }
  }

  /// A private file that is in no folder and on no disk.
  package static func inMemory(holding bytes: [UInt8]) throws(SystemError) -> Descriptor {
    let action = "make a file in memory"
    let file = Descriptor(owning: try attempt(action) { linux_memfd_create("biod", linux_memfd_cloexec) })
    try attempt(action) { fchmod(file.number, 0o600) }
    try file.write(bytes)
    try file.rewind()
    return file
  }

  /// Waits until a read of one of `files` would not block, and returns the first such. A negative time is no limit.
  package static func firstReadable(of files: [Descriptor], within seconds: Int) throws(SystemError)
    -> Descriptor
  {
    var polled = files.map { pollfd(fd: $0.number, events: Int16(POLLIN), revents: 0) }
    try attempt("wait") { poll(&polled, nfds_t(files.count), Int32(clamping: seconds * 1000)) }
    guard let index = polled.firstIndex(where: { $0.revents != 0 }) else {
      throw SystemError(action: "wait", code: EAGAIN)
    }
    return files[index]
  }

  package func neverBlock() { _ = fcntl(number, F_SETFL, O_NONBLOCK) }

  package func makeExecutable() throws(SystemError) {
    try attempt("make a file executable") { fchmod(number, 0o700) }
  }

  /// Where the file system has no owners, or lets nobody change them, the file stays as it is.
  package func give(to uid: UInt32) { fchown(number, uid, .max) }

  /// One `read(2)`. The result is empty at the end of input.
  package func read(upTo limit: Int) throws(SystemError) -> [UInt8] {
    var bytes = [UInt8](repeating: 0, count: limit)
    let count = try attempt("read") { Glibc.read(number, &bytes, limit) }
    bytes.removeLast(limit - count)
    return bytes
  }

  /// Reads to the end of input, and fails if there are more than `limit` bytes.
  package func readAll(limit: Int) throws(SystemError) -> [UInt8] {
    var bytes: [UInt8] = []
    while case let more = try read(upTo: max(4096, bytes.count)), !more.isEmpty {
      bytes += more
      guard bytes.count <= limit else { throw SystemError(action: "read", code: EFBIG) }
    }
    return bytes
  }

  /// Reads `count` bytes, or fewer only at the end of input.
  package func read(exactly count: Int) throws(SystemError) -> [UInt8] {
    var bytes = try read(upTo: count)
    while bytes.count < count, case let more = try read(upTo: count - bytes.count), !more.isEmpty {
      bytes += more
    }
    return bytes
  }

  package func rewind() throws(SystemError) {
    try attempt("read from the start") { lseek(number, 0, SEEK_SET) }
  }

  /// One `write(2)`, which may take only some of the bytes. Returns how many.
  package func writeSome(_ bytes: ArraySlice<UInt8>) throws(SystemError) -> Int {
    try attempt("write") { bytes.withUnsafeBytes { Glibc.write(number, $0.baseAddress, $0.count) } }
  }

  package func write(_ bytes: [UInt8]) throws(SystemError) {
    var rest = bytes[...]
    while !rest.isEmpty { rest = rest.dropFirst(try writeSome(rest)) }
  }

  /// Writes text for a person. If nobody is reading there is nobody to tell, so failure is ignored.
  package func show(_ text: String) { try? write(Array(text.utf8)) }
}
