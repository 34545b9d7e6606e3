import BiodPosix

/// The connections of all listeners together, by user. It keeps descriptors in reserve for the daemon's own
/// work, and shares out the rest so that no user can keep another's login from being accepted.
@Loop final class Clients {
  struct Client {
    let listener: ObjectIdentifier
    let connection: ClientConnection
    let task: Task<Void, Never>
  }

  static let shared = Clients()
  /// On each socket.
  private static let perUser = 128
  /// For the store, the bus, readers and children. Under a low limit it is three quarters of that.
  private static let reserve = 64

  /// Oldest first.
  private var clients: [UInt32: [Client]] = [:]
  private var count = 0

  private var capacity: Int {
    let limit = ThisProcess.descriptorLimit
    return max(limit - Self.reserve, limit / 4)
  }

  /// sudo and su connect as root, and must not use up the greeter's share.
  func user(of connection: ClientConnection) -> UInt32 {
    let isCrowded =
      connection.uid == 0 && clients[0, default: []].count >= min(Self.perUser / 2, capacity / 4)
    return isCrowded ? OtherProcess(pid: connection.pid)?.realUID ?? 0 : connection.uid
  }

  /// Closes older connections to make room for one more of this user's. False if none may be closed.
  func makeRoom(for user: UInt32, at listener: ObjectIdentifier) -> Bool {
    if clients[user, default: []].count(where: { $0.listener == listener }) >= Self.perUser {
      return closeOldest(of: user) { $0.listener == listener && !$0.connection.isServing }
    }
    while count >= capacity { guard closeOne(for: user) else { return false } }
    return true
  }

  /// Closes an idle connection of the user who has most. If `newcomer` has fewer, a busy one will do.
  @discardableResult
  func closeOne(for newcomer: UInt32?) -> Bool {
    guard let (user, most) = clients.max(by: { $0.value.count < $1.value.count }) else { return false }
    let hasMore = most.count > 1 + (newcomer.flatMap { clients[$0]?.count } ?? 0)
    return closeOldest(of: user) { !$0.connection.isServing }
      || hasMore && closeOldest(of: user) { _ in true }
  }

  func add(_ client: Client, of user: UInt32) {
    clients[user, default: []].append(client)
    count += 1
  }

  func remove(_ connection: ClientConnection, of user: UInt32) {
    _ = take(of: user) { $0.connection === connection }
  }

  func closeAll(of listener: ObjectIdentifier) {
    for client in clients.values.joined() where client.listener == listener { client.task.cancel() }
  }

  private func closeOldest(of user: UInt32, where fits: (Client) -> Bool) -> Bool {
    take(of: user, where: fits)?.task.cancel() != nil
  }

  private func take(of user: UInt32, where fits: (Client) -> Bool) -> Client? {
    guard let index = clients[user]?.firstIndex(where: fits) else { return nil }
    count -= 1
    defer { if clients[user]?.isEmpty == true { clients[user] = nil } }
    return clients[user]?.remove(at: index)
  }
}
