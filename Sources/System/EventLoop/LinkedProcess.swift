import BiodCGLib
import BiodPosix

/// A process that stays, and talks to this one over a socket, which is its standard input.
package struct LinkedProcess: Sendable {
  package let socket: Descriptor
  /// Nil unless it is a child.
  private let pid: Int32?

  /// For one that systemd starts for this connection. It must exit when the connection ends.
  package init(on socket: Descriptor) { (self.socket, pid) = (socket, nil) }

  /// The child inherits no other descriptor but standard output and standard error.
  package init(running arguments: [String]) throws {
    let (ours, theirs) = try UnixSocket.pair()
    var argv = arguments.map { g_strdup($0) } + [nil]
    defer { for argument in argv { g_free(argument) } }
    var child: GPid = 0
    _ = try checked {
      g_spawn_async_with_fds(
        nil, &argv, nil, G_SPAWN_DO_NOT_REAP_CHILD, nil, nil, &child, theirs.number, -1, -1, $0)
    }
    withExtendedLifetime(theirs) {}
    (socket, pid) = (ours, child)
  }

  /// Hangs up, kills a child, and promises that it has gone. Call this once.
  @Loop package func end() -> Promise<Void> {
    UnixSocket.hangUp(socket)
    guard let pid else { return .spawn {} }
    kill(pid, SIGKILL)
    let ended = Promise<Void>()
    let data = Callback<Void>.retain { ended.fulfil(()) }
    g_child_watch_add_full(G_PRIORITY_DEFAULT, pid, childCallback, data, releaseCallback)
    return ended
  }
}

private let childCallback: GChildWatchFunc = { _, _, data in Callback<Void>.call(data, ()) }
