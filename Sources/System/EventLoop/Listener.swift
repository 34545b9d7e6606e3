import BiodPosix

/// Accepts clients on a Unix socket, and gives each a task.
@Loop package final class Listener {
  /// An error from this closes that connection, and concerns nobody else.
  package var serve: @Loop (ClientConnection) async throws -> Void
  private let path: String
  private let packetSize: Int?
  private let socket: Descriptor
  private let isInherited: Bool
  private let clients = Clients.shared
  private var watch: Watch?
  private var resting: Task<Void, Never>?
  private var accepted = 0

  /// With a `packetSize`, the socket carries packets of that size, and not a stream.
  package init(
    path: String, packetSize: Int? = nil, serve: @escaping @Loop (ClientConnection) async throws -> Void
  ) throws {
    let inherited = UnixSocket.inherited(at: path)
    self.path = path
    self.packetSize = packetSize
    self.serve = serve
    socket = try inherited ?? UnixSocket.listen(at: path, packets: packetSize != nil)
    isInherited = inherited != nil
    listen()
  }

  /// Stops accepting, and cancels every request.
  package func close() {
    watch.take()?.cancel()
    resting?.cancel()
    if !isInherited { Files.remove(path) }
    clients.closeAll(of: ObjectIdentifier(self))
  }

  private func listen() { watch = Watch(socket, for: .readable) { [self] in accept() } }

  private func accept() {
    let client: Descriptor
    do { client = try UnixSocket.accept(on: socket) } catch {
      guard !error.wouldBlock else { return }
      // Out of descriptors or memory, the socket stays readable: waiting on it would spin.
      logThinned("\(path): \(error)")
      return clients.closeOne(for: nil)
        ? rest(until: giveWay) : rest { try await pause(for: .milliseconds(100)) }
    }
    accepted &+= 1
    if accepted.isMultiple(of: 16) { rest(until: giveWay) }
    guard let connection = try? ClientConnection(client, packetSize: packetSize) else { return }
    let (user, id) = (clients.user(of: connection), ObjectIdentifier(self))
    guard clients.makeRoom(for: user, at: id) else { return }
    let task = Loop.spawn { [self] in
      try? await serve(connection)
      clients.remove(connection, of: user)
    }
    clients.add(Clients.Client(listener: id, connection: connection, task: task), of: user)
  }

  private func rest(until rested: @escaping @Loop () async throws -> Void) {
    watch.take()?.cancel()
    resting = Loop.spawn { [self] in if (try? await rested()) != nil, !Task.isCancelled { listen() } }
  }
}
