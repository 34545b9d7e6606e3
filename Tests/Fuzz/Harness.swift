import BiodEventLoop
import BiodPosix
import Glibc

/// A parser, and what must hold of it whatever it is given.
protocol Harness {
  init() throws
  /// Good inputs, for libFuzzer to start from.
  func seeds() throws -> [[UInt8]]
  /// Throws or traps if a rule is broken.
  func test(_ input: [UInt8]) throws
}

struct BrokenRule: Error {
  let rule: String
}

func require(_ holds: Bool, _ rule: String) throws {
  if !holds { throw BrokenRule(rule: rule) }
}

func require<Value>(_ value: Value?, _ rule: String) throws -> Value {
  guard let value else { throw BrokenRule(rule: rule) }
  return value
}

/// A new folder for sockets and stores, under `$TMPDIR`.
func temporaryFolder() throws -> String {
  var template = Array("\(ThisProcess.environment("TMPDIR") ?? "/tmp")/fuzz-XXXXXX".utf8CString)
  return try require(mkdtemp(&template).map { String(cString: $0) }, "a folder can be made")
}

/// Runs the daemon's loop on another thread, and returns once `socket` accepts. libFuzzer counts what every
/// thread covers, so a harness can be an ordinary client.
func startLoop(serving socket: String, _ main: @escaping @Loop () async throws -> Void) {
  Task.detached {
    try await onOwnThread { () -> Void in
      Loop.run { do { try await main() } catch { fatalError("\(error)") } }
    }
  }
  while (try? UnixSocket.connect(to: socket, patience: 0)) == nil { sched_yield() }
}

/// Sends `bytes` and no more, and returns all that comes back. libFuzzer reports a service that hangs.
func exchange(_ bytes: [UInt8], with path: String) throws -> [UInt8] {
  let socket = try UnixSocket.connect(to: path, patience: 0)
  // A service may hang up on nonsense before it has read it all, which fails a send or the last read.
  try? UnixSocket.send(bytes, on: socket)
  shutdown(socket.number, Int32(SHUT_WR))
  var answer: [UInt8] = []
  while let more = try? socket.read(upTo: 4096), !more.isEmpty { answer += more }
  return answer
}
