import BiodCLinux
import Glibc

/// Sockets in the file system. They carry a stream, or with `packets` whole messages.
package enum UnixSocket {
  private static let nonblocking = Int32(SOCK_NONBLOCK.rawValue)

  /// A non-blocking listener that anyone may connect to. It replaces whatever was at `path`.
  package static func listen(at path: String, packets: Bool = false) throws(SystemError) -> Descriptor {
    let action = "listen on \(path)"
    let socket = Descriptor(
      owning: try attempt(action) { Glibc.socket(AF_UNIX, type(packets) | nonblocking, 0) })
    unlink(path)
    try withAddress(path, action) { bind(socket.number, $0, $1) }
    try attempt(action) { chmod(path, 0o666) }
    try attempt(action) { Glibc.listen(socket.number, SOMAXCONN) }
    return socket
  }

  /// Two sockets that are connected to each other.
  package static func pair(blocking: Bool = false) throws(SystemError) -> (Descriptor, Descriptor) {
    var ends: [Int32] = [-1, -1]
    try attempt("make a pair of sockets") {
      socketpair(AF_UNIX, type(false) | (blocking ? 0 : nonblocking), 0, &ends)
    }
    return (Descriptor(owning: ends[0]), Descriptor(owning: ends[1]))
  }

  /// Whether systemd started this process with listeners.
  package static var isActivated: Bool { ThisProcess.environment("LISTEN_PID") == String(getpid()) }

  /// The listener for `path` that systemd passed to this process, if any: see sd_listen_fds(3).
  package static func inherited(at path: String) -> Descriptor? {
    guard isActivated,
      let count = ThisProcess.environment("LISTEN_FDS").flatMap({ UInt8($0) }),
      let number = (3..<3 + Int32(count)).first(where: { boundPath(of: $0) == path })
    else { return nil }
    _ = fcntl(number, F_SETFD, FD_CLOEXEC)
    let socket = Descriptor(owning: number)
    socket.neverBlock()
    return socket
  }

  package static func accept(on listener: Descriptor) throws(SystemError) -> Descriptor {
    let flags = nonblocking | Int32(SOCK_CLOEXEC.rawValue)
    return Descriptor(owning: try attempt("accept") { linux_accept4(listener.number, nil, nil, flags) })
  }

  /// A blocking connection on which connecting, and each read and write, gives up after `seconds`.
  /// With 0, they never do.
  package static func connect(to path: String, patience seconds: Int, packets: Bool = false)
    throws(SystemError) -> Descriptor
  {
    let action = "connect to \(path)"
    let socket = Descriptor(owning: try attempt(action) { Glibc.socket(AF_UNIX, type(packets), 0) })
    var limit = timeval(tv_sec: seconds, tv_usec: 0)
    for option in [SO_RCVTIMEO, SO_SNDTIMEO] {
      try attempt(action) {
        setsockopt(socket.number, SOL_SOCKET, option, &limit, socklen_t(MemoryLayout<timeval>.size))
      }
    }
    try withAddress(path, action) { Glibc.connect(socket.number, $0, $1) }
    return socket
  }

  /// Sends all of `bytes`, and raises no SIGPIPE in a program that has not asked to ignore it.
  /// The peer gets its own descriptor for `file`.
  package static func send(_ bytes: [UInt8], with file: Descriptor? = nil, on socket: Descriptor)
    throws(SystemError)
  {
    var rest = bytes[...]
    if let file {
      rest = rest.dropFirst(
        try attempt("send") { linux_send_with_file(socket.number, bytes, bytes.count, file.number) })
    }
    while !rest.isEmpty {
      let sent = try attempt("send") {
        rest.withUnsafeBytes { Glibc.send(socket.number, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL)) }
      }
      rest = rest.dropFirst(sent)
    }
  }

  /// One read, and the file that was sent with those bytes, if any. A plain read drops such a file.
  package static func receive(upTo limit: Int, on socket: Descriptor) throws(SystemError) -> (
    [UInt8], Descriptor?
  ) {
    var (bytes, file) = ([UInt8](repeating: 0, count: limit), Int32(-1))
    let count = try attempt("read") { linux_receive_with_file(socket.number, &bytes, limit, &file) }
    bytes.removeLast(limit - count)
    return (bytes, file < 0 ? nil : Descriptor(owning: file, isForeign: true))
  }

  /// Ends a connection, even one that another thread is reading from.
  package static func hangUp(_ socket: Descriptor) { shutdown(socket.number, Int32(SHUT_RDWR)) }

  /// Returns once the peer has ended the connection. It reads nothing.
  package static func waitForHangUp(_ socket: Descriptor) {
    var polled = pollfd(fd: socket.number, events: 0, revents: 0)
    while poll(&polled, 1, -1) < 1 {}
  }

  /// The process at the other end and its effective user, as the kernel recorded them on connecting.
  package static func peer(of socket: Descriptor) throws(SystemError) -> (pid: Int32, uid: UInt32) {
    var peer = linux_ucred()
    var size = socklen_t(MemoryLayout<linux_ucred>.size)
    try attempt("name the peer") { getsockopt(socket.number, SOL_SOCKET, SO_PEERCRED, &peer, &size) }
    return (peer.pid, peer.uid)
  }

  private static func type(_ packets: Bool) -> Int32 {
    Int32((packets ? SOCK_SEQPACKET : SOCK_STREAM).rawValue | SOCK_CLOEXEC.rawValue)
  }

  private static func boundPath(of number: Int32) -> String? {
    var address = sockaddr_un()
    var size = socklen_t(MemoryLayout<sockaddr_un>.size)
    let result = withUnsafeMutableBytes(of: &address) {
      getsockname(number, $0.bindMemory(to: sockaddr.self).baseAddress, &size)
    }
    guard result == 0 else { return nil }
    return withUnsafeBytes(of: address.sun_path) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
  }

  private static func withAddress(
    _ path: String, _ action: String, _ call: (UnsafePointer<sockaddr>?, socklen_t) -> Int32
  ) throws(SystemError) {
    var address = sockaddr_un()
    address.sun_family = sa_family_t(AF_UNIX)
    guard path.utf8.count < MemoryLayout.size(ofValue: address.sun_path) else {
      throw SystemError(action: action, code: ENAMETOOLONG)
    }
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.utf8) }
    try attempt(action) {
      withUnsafeBytes(of: address) { call($0.bindMemory(to: sockaddr.self).baseAddress, socklen_t($0.count)) }
    }
  }
}
