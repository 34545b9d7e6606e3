import Posix

/// Accepts clients on a Unix socket, and gives each a task.
@Loop package final class Listener {
  /// Past this, a user's oldest idle connection makes way. If none is idle, the new one is closed.
  private static let connectionsPerUser = 128

  /// An error from this closes that connection, and concerns nobody else.
  package var serve: @Loop (Connection) async throws -> Void
  private let path: String
  private let socket: Descriptor
  private let isInherited: Bool
  private var clients: [UInt32: [(connection: Connection, task: Task<Void, Never>)]] = [:]
  private var watch: Watch?
  private var resting: Task<Void, Never>?
  private var accepted = 0

  package init(path: String, serve: @escaping @Loop (Connection) async throws -> Void) throws {
    let inherited = UnixSocket.inherited(at: path)
    self.path = path
    self.serve = serve
    socket = try inherited ?? UnixSocket.listen(at: path)
    isInherited = inherited != nil
    listen()
  }

  /// Stops accepting, and cancels every request.
  package func close() {
    watch.take()?.cancel()
    resting?.cancel()
    if !isInherited { Files.remove(path) }
    for client in clients.values.joined() { client.task.cancel() }
  }

  private func listen() { watch = Watch(socket, for: .readable) { [self] in accept() } }

  private func accept() {
    let client: Descriptor
    do { client = try UnixSocket.accept(on: socket) } catch {
      guard !error.wouldBlock else { return }
      // Out of descriptors or memory, the socket stays readable: waiting on it would spin.
      log("\(path): \(error)")
      return rest { try await pause(for: .seconds(1)) }
    }
    accepted &+= 1
    if accepted.isMultiple(of: 16) { rest(until: giveWay) }
    guard let connection = try? Connection(client) else { return }
    // sudo and su connect as root, and must not use up the greeter's share.
    let isCrowded = connection.uid == 0 && clients[0, default: []].count >= Self.connectionsPerUser / 2
    let user = isCrowded ? OtherProcess(pid: connection.pid)?.realUID ?? 0 : connection.uid
    guard makeRoom(for: user) else { return }
    let task = Loop.spawn { [self] in
      try? await serve(connection)
      clients[user]?.removeAll { $0.connection === connection }
    }
    clients[user, default: []].append((connection, task))
  }

  private func makeRoom(for uid: UInt32) -> Bool {
    guard clients[uid, default: []].count >= Self.connectionsPerUser else { return true }
    guard let idle = clients[uid]?.firstIndex(where: { !$0.connection.isServing }) else { return false }
    clients[uid]?.remove(at: idle).task.cancel()
    return true
  }

  private func rest(until rested: @escaping @Loop () async throws -> Void) {
    watch.take()?.cancel()
    resting = Loop.spawn { [self] in if (try? await rested()) != nil, !Task.isCancelled { listen() } }
  }
}
