import BiodPosix

/// A client of a Unix socket, named by the kernel. Nothing here ever blocks the loop.
@Loop package final class ClientConnection {
  package struct Oversized: Error {}

  /// How long a client may take over a message, or leave a reply unread.
  private static let patience = Duration.seconds(10)
  /// The PAM module and biodctl treat a silent daemon as frozen.
  private static let heartbeatInterval = Duration.milliseconds(500)

  package let pid: Int32
  package let uid: UInt32
  /// Whether the client may send a file with a message. Even closing a stranger's file can block.
  package var takesFiles: Bool = false
  /// The last file that was sent.
  package var file: Descriptor?
  private(set) var isServing = false
  private let socket: Descriptor
  private let packetSize: Int?
  private var hasBeenServed: Bool
  private var inbox: [UInt8] = []
  private var outbox: ArraySlice<UInt8> = []

  /// The round of the loop in which each user last had a message taken.
  private static var lastTaken: [UInt32: Int] = [:]

  init(_ socket: Descriptor, packetSize: Int?) throws {
    self.socket = socket
    self.packetSize = packetSize
    hasBeenServed = packetSize != nil  // It stands for a device, which may be open long before it is used.
    (pid, uid) = try UnixSocket.peer(of: socket)
  }

  /// The next message, or nil if the client has no more. `length` says how long it is, as soon as
  /// the bytes so far show that.
  package func receive(limit: Int, length: ([UInt8]) -> Int?) async throws -> [UInt8]? {
    if hasBeenServed { try await giveWay() }
    var deadline = hasBeenServed && inbox.isEmpty ? nil : ContinuousClock.now + Self.patience
    while true {
      let count = length(inbox)
      guard count ?? inbox.count <= limit else { throw Oversized() }
      if let count, count <= inbox.count {
        // One message for each user in a round, so that no number of connections can delay a login.
        while Self.lastTaken.updateValue(Loop.round, forKey: uid) == Loop.round { try await giveWay() }
        defer { inbox = Array(inbox[count...]) }
        return Array(inbox[..<count])
      }
      do {
        let bytes = try read(upTo: max(4096, inbox.count))
        if bytes.isEmpty { return nil }
        inbox += bytes
        deadline = deadline ?? .now + Self.patience
      } catch {
        guard error.wouldBlock else { throw error }
        try await wait(for: .readable, until: deadline)
      }
    }
  }

  /// The next packet, whatever its size, or nil if the client has no more.
  package func receivePacket() async throws -> [UInt8]? {
    try await receive(limit: 4096) { $0.isEmpty ? nil : $0.count }
  }

  /// Sends what the socket will take now, and keeps the rest for `flush`.
  package func send(_ bytes: [UInt8]) {
    outbox += bytes
    try? writeSome()
  }

  /// For what is sent again and again, which must not pile up for a client that does not read.
  package func sendUnlessBehind(_ bytes: [UInt8]) { send(outbox.isEmpty ? bytes : []) }

  package func flush() async throws {
    let deadline = ContinuousClock.now + Self.patience
    while !outbox.isEmpty {
      try await wait(for: .writable, until: deadline)
      try writeSome()
    }
  }

  /// Runs a request, sends `heartbeat` twice a second meanwhile, and cancels it if the client goes away.
  package func serve<Value: Sendable>(
    heartbeat: [UInt8]?, _ request: @escaping @Loop () async throws -> Value
  ) async throws -> Value {
    isServing = true
    let timer = heartbeat.map { heartbeat in
      Watch(every: Self.heartbeatInterval) { [self] in sendUnlessBehind(heartbeat) }
    }
    defer {
      timer?.cancel()
      isServing = false
      hasBeenServed = true
    }
    return try await supervise(request) { task in Watch(socket, for: .hungUp) { task.cancel() } }
  }

  private func read(upTo limit: Int) throws(SystemError) -> [UInt8] {
    guard takesFiles else { return try socket.read(upTo: limit) }
    let (bytes, sent) = try UnixSocket.receive(upTo: limit, on: socket)
    file = sent ?? file
    return bytes
  }

  private func writeSome() throws(SystemError) {
    do {
      repeat {
        outbox = outbox.dropFirst(try socket.writeSome(outbox.prefix(packetSize ?? .max)))
      } while packetSize != nil && !outbox.isEmpty
    } catch {
      if !error.wouldBlock { throw error }
    }
    if outbox.isEmpty { outbox = [] }
  }

  private func wait(for readiness: Watch.Readiness, until deadline: ContinuousClock.Instant?) async throws {
    let ready = Promise<Void>()
    let watch = Watch(socket, for: readiness) { ready.fulfil(()) }
    let timer = deadline.map { Watch(every: $0 - .now) { ready.fail(TimedOut()) } }
    defer {
      watch.cancel()
      timer?.cancel()
    }
    try await ready.value()
  }
}
