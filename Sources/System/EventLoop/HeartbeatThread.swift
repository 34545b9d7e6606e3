import BiodPosix

/// Keeps the heartbeat going while the loop is busy, as opposed to frozen.
///
/// libfprint compares images on the loop's thread, which can take a second or more, and clients would
/// give up on a daemon that was about to say yes. So during such a scan, another thread sends their heartbeats
/// for as long as the process is really computing, up to a limit.
package enum HeartbeatThread {
  private struct State {
    var heartbeats: [Int32: (socket: Descriptor, bytes: [UInt8])] = [:]
    var scans = 0
    var isRunning = false
  }

  private static let interval = Duration.milliseconds(400)
  private static let beatsInARow = 25
  private static let state = Lock(State())

  @Loop package static func during<Value>(_ scan: @Loop () async throws -> Value) async rethrows -> Value {
    let wasRunning = state.withLock { state in
      defer { state.isRunning = true }
      state.scans += 1
      return state.isRunning
    }
    defer { state.withLock { $0.scans -= 1 } }
    if !wasRunning { Loop.spawn { try? await onOwnThread(run) } }
    return try await scan()
  }

  /// Sets what may be sent on a socket between two messages. Nil while one is only partly written.
  static func set(_ heartbeat: [UInt8]?, for socket: Descriptor) {
    state.withLock { $0.heartbeats[socket.number] = heartbeat.map { (socket, $0) } }
  }

  private static func run() {
    var beats = 0
    var isWanted = true
    while isWanted {
      let before = ThisProcess.processorTime
      sleepThread(for: interval)
      beats = ThisProcess.processorTime - before > interval / 20 ? beats + 1 : 0
      isWanted = state.withLock { state in
        if (1...beatsInARow).contains(beats) {
          for (socket, bytes) in state.heartbeats.values { _ = try? socket.writeSome(bytes[...]) }
        }
        state.isRunning = state.scans > 0
        return state.isRunning
      }
    }
  }
}
