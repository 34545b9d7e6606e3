import Glibc

private struct LogState {
  var dropped = 0
  var recent: [Name: (since: ContinuousClock.Instant, repeats: Int)] = [:]
}

private let state = Lock(LogState())

/// Whether a line can be written to standard error without waiting for its reader. If not, the line is counted
/// as dropped.
package func logHasRoom() -> Bool {
  var errors = pollfd(fd: STDERR_FILENO, events: Int16(POLLOUT), revents: 0)
  if poll(&errors, 1, 0) == 1 { return true }
  state.withLock { $0.dropped += 1 }
  return false
}

/// Writes one line to standard error, which systemd sends to the journal. It never blocks: a pipe with room
/// takes 4096 bytes at once, and longer lines are cut.
package func log(_ message: String) {
  guard logHasRoom() else { return }
  let dropped = state.withLock { state in
    defer { state.dropped = 0 }
    return state.dropped
  }
  let notice = dropped > 0 ? "biod: \(dropped) lines were dropped, because the log was not read\n" : ""
  let line = String(decoding: message.printable.utf8.prefix(2000), as: UTF8.self)
  Descriptor.errors.show("\(notice)biod: \(line)\n")
}

/// For what a client can cause without end. In a minute, each message is logged once, and 32 different ones.
package func logThinned(_ message: String) {
  let (now, minute, topic) = (ContinuousClock.now, Duration.seconds(60), Name(message))
  let repeats: Int? = state.withLock { state in
    let last = state.recent[topic]
    if let last, now < last.since + minute {
      state.recent[topic]?.repeats += 1
      return nil
    }
    if state.recent.count >= 32 { state.recent = state.recent.filter { now < $0.value.since + minute } }
    guard state.recent.count < 32 else { return nil }
    state.recent[topic] = (now, 0)
    return last?.repeats ?? 0
  }
  if let repeats { log(message + (repeats > 0 ? " (and \(repeats) times since it was last logged)" : "")) }
}
