import BiodCPAM

/// A prompt that can be withdrawn.
///
/// The host's conversation blocks until something is typed, and cannot be interrupted. So a child
/// process calls it and sends back the answer, and withdrawing the prompt is killing the child. This is
/// safe only in a host that has no threads. When this object goes, so has the child, with all that it
/// started, and the terminal is as it was.
final class BackgroundPrompt {
  enum Ending {
    /// What the host's conversation returned.
    case asked(Answer?)
    /// The child died, which says nothing of the person.
    case lost
  }

  /// Readable once there is an answer, or the child has died.
  let socket: Int32
  private let child: pid_t
  let terminal: SavedTerminal
  private var signalMask = sigset_t()

  /// The child closes its copy of `link`, so that closing the parent's still ends the request.
  init?(_ prompt: Text, in host: Host, under service: Service, beside link: DaemonLink?) {
    terminal = SavedTerminal(isHosts: !service.isPolkit)  // Under polkit a terminal is the agent's.
    var pair: [Int32] = [-1, -1]
    let paired = socketpair(AF_UNIX, Int32(SOCK_SEQPACKET.rawValue | SOCK_CLOEXEC.rawValue), 0, &pair) == 0
    // A signal that ends the host must wait until the terminal is restored. And the host's SIGCHLD
    // handler must not reap the child, whose pid could be reused before the kill.
    var blocked = Interruption.signals(under: service)
    sigaddset(&blocked, SIGCHLD)
    sigprocmask(SIG_BLOCK, &blocked, &signalMask)
    let parent = getpid()
    socket = pair[0]
    child = paired ? libc_fork() : -1
    if child == 0 {
      if let link { close(link.socket) }
      sigprocmask(SIG_SETMASK, &signalMask, nil)
      Self.ask(prompt, in: host, for: parent, over: pair[1])
    }
    if paired { close(pair[1]) }
    guard child > 0 else { return nil }
  }

  deinit {
    if child > 0 {
      let wasSubreaper = libc_swap_subreaper(1)
      Self.end(child)
      _ = libc_swap_subreaper(wasSubreaper)
      terminal.restore()
    }
    if socket >= 0 { close(socket) }
    sigprocmask(SIG_SETMASK, &signalMask, nil)
  }

  /// Waits for the child's one message: an answer with its NUL, or another byte if there was none.
  func ending() -> Ending {
    let answer = Answer(copying: nil)
    _ = firstReadable(of: [socket], until: nil)
    let count = recv(socket, answer.storage, Answer.capacity + 1, Int32(MSG_DONTWAIT))
    return count <= 0 ? .lost : .asked(answer.storage[count - 1] == 0 ? answer : nil)
  }

  /// The child's whole life. It stays until it is killed, so its pid stays its own.
  private static func ask(_ prompt: Text, in host: Host, for parent: pid_t, over socket: Int32) -> Never {
    guard libc_die_with_parent() == 0, getppid() == parent else { _exit(1) }
    if let answer = host.ask(prompt) {
      _ = withExtendedLifetime(answer) { send(socket, answer.storage, answer.count + 1, Int32(MSG_NOSIGNAL)) }
    } else {
      _ = send(socket, [UInt8(1)], 1, Int32(MSG_NOSIGNAL))
    }
    close(socket)
    while true { pause() }
  }

  /// Kills and reaps a child, and then its own children, such as an askpass window. This process is a
  /// subreaper meanwhile, so they become its children in turn.
  private static func end(_ pid: pid_t) {
    var status = siginfo_t()
    let options = WEXITED | WSTOPPED | WNOWAIT
    // A host that ignores SIGCHLD has no zombies: if the child is not there, its pid is not ours to kill.
    guard waitid(P_PID, id_t(pid), &status, options | WNOHANG) == 0 else { return }
    guard kill(pid, SIGSTOP) == 0 else { return }  // So that it starts no more children.
    while waitid(P_PID, id_t(pid), &status, options) < 0, libc_errno() == EINTR {}
    let children = children(of: pid)
    guard kill(pid, SIGKILL) == 0 else { return }  // Or the wait would never end.
    while waitpid(pid, nil, 0) < 0, libc_errno() == EINTR {}
    for child in children { end(child) }
  }

  private static func children(of pid: pid_t) -> [pid_t] {
    let path = text("/proc/") + Text(number: pid) + text("/task/") + Text(number: pid) + text("/children")
    return contents(of: path).split(separator: 0x20).compactMap { Text($0).number.map { pid_t($0) } }
  }
}
