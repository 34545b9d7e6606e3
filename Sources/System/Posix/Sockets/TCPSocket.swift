import Glibc

package enum TCPSocket {
  /// A listener, and its port, which the kernel picks if `port` is 0.
  package static func listen(on address: IPAddress, port: UInt16) throws(SystemError) -> (Descriptor, UInt16)
  {
    let action = "listen on port \(port) of \(address)"
    var hints = addrinfo()
    hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV
    var list: UnsafeMutablePointer<addrinfo>?
    guard getaddrinfo(address.description, String(port), &hints, &list) == 0, let found = list?.pointee else {
      throw SystemError(action: action, code: EADDRNOTAVAIL)
    }
    defer { freeaddrinfo(list) }
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
    let socket = Descriptor(owning: try attempt(action) { Glibc.socket(found.ai_family, type, 0) })
    var yes: Int32 = 1
    try attempt(action) { setsockopt(socket.number, SOL_SOCKET, SO_REUSEADDR, &yes, 4) }
    try attempt(action) { bind(socket.number, found.ai_addr, found.ai_addrlen) }
    try attempt(action) { Glibc.listen(socket.number, SOMAXCONN) }
    return (socket, end(of: socket.number, getsockname)?.port ?? port)
  }

  /// Nil if the peer has gone.
  package static func peer(of socket: Int32) -> IPAddress? { end(of: socket, getpeername)?.address }

  private static func end(
    of socket: Int32,
    _ ask: (Int32, UnsafeMutablePointer<sockaddr>?, UnsafeMutablePointer<socklen_t>?) -> Int32
  ) -> (address: IPAddress, port: UInt16)? {
    var storage = sockaddr_in6()
    var size = socklen_t(MemoryLayout<sockaddr_in6>.size)
    return withUnsafeMutableBytes(of: &storage) { bytes in
      guard ask(socket, bytes.baseAddress?.assumingMemoryBound(to: sockaddr.self), &size) == 0 else {
        return nil
      }
      let isVersion4 = bytes.load(as: sa_family_t.self) == AF_INET
      return (
        IPAddress(bytes: isVersion4 ? bytes[4..<8] : bytes[8..<24]), UInt16(bytes[2]) << 8 | UInt16(bytes[3])
      )
    }
  }
}
