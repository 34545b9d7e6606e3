import BiodCMicroHTTPD
import BiodPosix
import Glibc

/// libmicrohttpd with a thread for each connection, so that an answer may block and delays no other.
///
/// A client cannot hold its thread by being slow: it is dropped after `idleSeconds` of silence, or when
/// its request has not come whole by `deadline`, or at once if it has waited longest and the server is full.
package final class HTTPServer: Sendable {
  package struct CannotStart: Error, CustomStringConvertible {
    package let description: String
  }

  /// A certificate chain and its key, in PEM.
  package typealias Identity = (certificate: String, key: String)

  private final class Client: Sendable {
    let socket: Int32
    let peer: IPAddress?
    let opened = ContinuousClock.now
    /// Since when the server has been waiting for this client, or nil while the client waits for the server.
    let state = Lock<(waitingSince: ContinuousClock.Instant?, body: [UInt8]?, isAnswering: Bool)>(
      (.now, [], false))

    init(socket: Int32) { (self.socket, peer) = (socket, TCPSocket.peer(of: socket)) }
  }

  private struct Daemon {
    let handle: OpaquePointer
    let socket: Int32
    private(set) var retired: ContinuousClock.Instant?

    mutating func retire() {
      MHD_quiesce_daemon(handle)
      retired = .now
    }

    func stop() {
      MHD_stop_daemon(handle)
      close(socket)
    }
  }

  package static let bodyLimit: Int = 16 << 10
  /// For the request line and the headers together.
  package static let headerLimit: Int = 16 << 10
  /// For headers, cookies and query parameters together.
  package static let fieldLimit: Int = 500
  /// libmicrohttpd keeps in this the headers, a copy of the cookies, 64 bytes for each field, part of the body,
  /// and the answer's headers. What does not fit, it refuses by itself.
  private static let connectionMemory = 96 << 10
  private static let connectionLimit = 1000
  private static let idleSeconds = 10
  private static let deadline = Duration.seconds(15)

  private let respond: @Sendable (HTTPRequest) -> HTTPResponse
  private let clients = Lock<[Int32: Client]>([:])
  private let listener: Descriptor
  /// The last takes new connections. Each earlier one serves those that it has, until they close.
  private let daemons = Lock<[Daemon]>([])

  /// It serves from now until `stop`.
  package init(
    listener: Descriptor, identity: Identity? = nil,
    respond: @escaping @Sendable (HTTPRequest) -> HTTPResponse
  ) throws(CannotStart) {
    (self.listener, self.respond) = (listener, respond)
    try serve(as: identity)
  }

  /// New connections get this identity, and none is lost. If this fails, the old one stays.
  package func serve(as identity: Identity?) throws(CannotStart) {
    // libmicrohttpd closes the socket of a daemon that fails to start.
    let socket = fcntl(listener.number, F_DUPFD_CLOEXEC, 0)
    let numbers: [(MHD_OPTION, Int)] = [
      (.LISTEN_SOCKET, Int(socket)), (.CONNECTION_TIMEOUT, Self.idleSeconds),
      // Those that were dropped to make room take a moment to go.
      (.CONNECTION_LIMIT, Self.connectionLimit * 2), (.CONNECTION_MEMORY_LIMIT, Self.connectionMemory),
      (.THREAD_STACK_SIZE, 2 << 20),
    ]
    let texts: [(MHD_OPTION, String)]? = identity.map {
      [
        (.HTTPS_MEM_CERT, $0.certificate), (.HTTPS_MEM_KEY, $0.key),
        (.HTTPS_PRIORITIES, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"),
      ]
    }
    let pointers = (texts ?? []).map { MHD_OptionItem(option: $0, value: 0, ptr_value: strdup($1)) }
    defer { for item in pointers { free(item.ptr_value) } }
    let options = numbers.map { MHD_OptionItem(option: $0, value: $1, ptr_value: nil) } + pointers
    let flags = [MHD_USE_THREAD_PER_CONNECTION, MHD_USE_POLL_INTERNAL_THREAD, MHD_USE_ITC]
    let started =
      socket < 0
      ? nil
      : mhd_start(
        (flags + (identity == nil ? [] : [MHD_USE_TLS])).reduce(0) { $0 | $1.rawValue },
        Unmanaged.passUnretained(self).toOpaque(),
        { server, connection, path, method, _, upload, count, mark in
          guard let server: HTTPServer = object(at: server), let path, let method, let count, let mark else {
            return .NO
          }
          let isFirst = mark.pointee == nil
          mark.pointee = UnsafeMutableRawPointer(connection)
          defer { count.pointee = 0 }
          let part = UnsafeRawBufferPointer(start: upload, count: count.pointee)
          return server.receive(part, isFirst: isFirst, on: connection, method: method, path: path)
        },
        { server, connection, context, event in
          let server: HTTPServer? = object(at: server)
          context?.pointee = server?.note(
            mhd_socket(connection), isOpen: event == .CONNECTION_NOTIFY_STARTED)
        },
        { _, connection, _, _ in
          let client: Client? = object(at: mhd_context(connection))
          client?.state.withLock { $0 = (.now, [], false) }
        }, options + [MHD_OptionItem()])
    guard let started else {
      throw CannotStart(
        description: identity == nil
          ? "cannot serve HTTP" : "tls-certificate and tls-key must be a pair, in PEM, with no passphrase")
    }
    daemons.withLock { daemons in
      if let old = daemons.indices.last { daemons[old].retire() }
      daemons.append(Daemon(handle: started, socket: socket))
    }
  }

  package var connections: Int { clients.withLock { $0.count } }

  /// Call this every second or so.
  package func dropStragglers() {
    let limit = ContinuousClock.now - Self.deadline
    clients.withLock { clients in
      for client in clients.values where client.state.withLock({ $0.waitingSince ?? .now }) < limit {
        drop(client)
      }
    }
    // A daemon may accept one last connection as it retires, hence the second.
    let oldest = clients.withLock { $0.values.map(\.opened).min() } ?? .now
    let unused = daemons.withLock {
      $0.first?.retired.map { $0 + .seconds(1) < oldest } == true ? $0.removeFirst() : nil
    }
    unused?.stop()
  }

  /// Takes no more connections, lets the answers under way finish, and closes the rest.
  package func stop() {
    daemons.withLock { if let last = $0.indices.last { $0[last].retire() } }
    shutdown(listener.number, Int32(SHUT_RDWR))
    let limit = ContinuousClock.now + Self.deadline
    while .now < limit, clients.withLock({ $0.values.contains { $0.state.withLock { $0.isAnswering } } }) {
      sleepThread(for: .milliseconds(5))
    }
    while let daemon = daemons.withLock({ $0.popLast() }) { daemon.stop() }
  }

  private func note(_ socket: Int32, isOpen: Bool) -> UnsafeMutableRawPointer? {
    clients.withLock { clients in
      if isOpen, clients.count >= Self.connectionLimit {
        let waiting = clients.values.compactMap { client in
          client.state.withLock { $0.waitingSince }.map { (client, $0) }
        }
        if let (oldest, _) = waiting.min(by: { $0.1 < $1.1 }) { drop(oldest) }
      }
      clients[socket] = isOpen ? Client(socket: socket) : nil
      return clients[socket].map { Unmanaged.passUnretained($0).toOpaque() }
    }
  }

  /// With the list locked: libmicrohttpd reports a connection closed before its number can be reused.
  private func drop(_ client: Client) {
    client.state.withLock { $0.waitingSince = nil }
    shutdown(client.socket, Int32(SHUT_RDWR))
  }

  /// Called once with the headers, once for each part of the body, and once more at its end.
  private func receive(
    _ part: UnsafeRawBufferPointer, isFirst: Bool, on connection: OpaquePointer?,
    method: UnsafePointer<CChar>,
    path: UnsafePointer<CChar>
  ) -> MHD_Result {
    guard let client: Client = object(at: mhd_context(connection)), let peer = client.peer else {
      return .NO
    }
    let hasTooManyHeaders = isFirst && exceedsHeaderLimits(connection)
    if isFirst {
      guard hasOneEnd(connection) else { return .NO }
      let length = MHD_lookup_connection_value(connection, .HEADER_KIND, "Content-Length")
      guard hasTooManyHeaders || length.map({ strtoull($0, nil, 10) > Self.bodyLimit }) == true else {
        return .YES
      }
    } else if !part.isEmpty {
      client.state.withLock {
        $0.body = $0.body.flatMap { $0.count + part.count > Self.bodyLimit ? nil : $0 + part }
      }
      return .YES
    }
    let body = client.state.withLock { state in
      (state.waitingSince, state.isAnswering) = (nil, true)
      return isFirst ? nil : state.body
    }
    defer { client.state.withLock { $0.waitingSince = .now } }
    let request = HTTPRequest(
      method: String(cString: method), path: String(cString: path), body: body,
      hasTooManyHeaders: hasTooManyHeaders, peer: peer, connection: connection)
    var response = respond(request)
    if daemons.withLock({ $0.dropLast().last?.retired.map { client.opened < $0 + .seconds(1) } }) == true {
      response.headers.append(("Connection", "close"))
    }
    return response.queue(on: connection)
  }
}

private func exceedsHeaderLimits(_ connection: OpaquePointer?) -> Bool {
  let fields = [MHD_ValueKind.HEADER_KIND, .COOKIE_KIND, .GET_ARGUMENT_KIND].reduce(0) {
    $0 + MHD_get_connection_values(connection, $1, nil, nil)
  }
  return mhd_header_size(connection) > HTTPServer.headerLimit || fields > HTTPServer.fieldLimit
}

/// libmicrohttpd takes requests that a proxy may see end elsewhere (RFC 9112, sections 5.1 and 6.3).
private func hasOneEnd(_ connection: OpaquePointer?) -> Bool {
  var (ends, isPlain) = (0, true)
  forEachHeader(on: connection) { name, value in
    let isCoding = strcasecmp(name, "Transfer-Encoding") == 0
    if isCoding || strcasecmp(name, "Content-Length") == 0 { ends += 1 }
    if strpbrk(name, " \t") != nil || isCoding && strcasecmp(value, "chunked") != 0 { isPlain = false }
  }
  return isPlain && ends <= 1
}

private func object<Object: AnyObject>(at pointer: UnsafeMutableRawPointer?) -> Object? {
  pointer.map { Unmanaged<Object>.fromOpaque($0).takeUnretainedValue() }
}
