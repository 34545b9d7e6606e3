import Glibc

private struct LogState {
  var dropped = 0
  /// How many of those the log has been told of.
  var told = 0
  var recent: [Name: (since: ContinuousClock.Instant, repeats: Int)] = [:]

  mutating func hasRoom() -> Bool {
    var errors = pollfd(fd: STDERR_FILENO, events: Int16(POLLOUT), revents: 0)
    if poll(&errors, 1, 0) == 1 { return true }
    dropped += 1
    return false
  }
}

private let state = Lock(LogState())

/// Whether a line can be written to standard error without waiting for its reader. If not, the line is counted
/// as dropped.
package func logHasRoom() -> Bool { state.withLock { $0.hasRoom() } }

/// How many lines have been dropped since the process started.
package var droppedLogLines: Int { state.withLock { $0.dropped } }

/// Writes `line` to standard error, or drops it. It never blocks: a pipe with room takes 4096 bytes at once, so
/// keep lines well under that. `notice` makes a line that says how many were dropped before this one.
package func writeLog(_ line: [UInt8], notice: (_ dropped: Int) -> [UInt8]) {
  // Locked throughout, or another thread could take the room.
  state.withLock { state in
    guard state.hasRoom() else { return }
    let untold = state.dropped - state.told
    do { try Descriptor.errors.write((untold > 0 ? notice(untold) : []) + line) } catch {
      return state.dropped += 1
    }
    state.told = state.dropped
  }
}

/// Writes one line to standard error, which systemd sends to the journal. A long one is cut.
package func log(_ message: String) {
  let line = String(decoding: message.printable.utf8.prefix(2000), as: UTF8.self)
  writeLog(Array("biod: \(line)\n".utf8)) {
    Array("biod: \($0) lines were dropped, because the log was not read\n".utf8)
  }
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
