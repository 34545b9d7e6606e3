import BiodCGLib
import BiodPosix

/// A child process that stays, and talks to its parent over a socket, which is its standard input.
/// It inherits no other descriptor but standard output and standard error.
package struct LinkedChild: Sendable {
  package let socket: Descriptor
  private let pid: Int32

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

  /// Runs `main` in a copy of this process, which saves loading the program again. Call this only before there
  /// is a thread, the loop or any secret.
  package init(forking main: () -> Never) throws {
    let (ours, theirs) = try UnixSocket.pair()
    (socket, pid) = (ours, try ThisProcess.fork(standardInput: theirs, main))
  }

  /// Kills it, unless it has ended. The promise says whether it had exited with 0. Call this once.
  @Loop package func end() -> Promise<Bool> {
    kill(pid, SIGKILL)
    let ended = Promise<Bool>()
    let data = Callback<Int32>.retain { ended.fulfil($0 == 0) }
    g_child_watch_add_full(G_PRIORITY_DEFAULT, pid, childCallback, data, releaseCallback)
    return ended
  }
}

private let childCallback: GChildWatchFunc = { _, status, data in Callback<Int32>.call(data, status) }
