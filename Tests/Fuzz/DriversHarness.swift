import BiodBiometricBridge
import BiodEventLoop
import BiodPosix

/// Each input is what the drivers say to a daemon that listens for a finger, and asks about a print.
struct DriversHarness: Harness {
  private static let print = Print([1, 2, 3], for: "driver/0")

  private let socket: String

  init() throws {
    socket = try temporaryFolder() + "/drivers.sock"
    startLoop(serving: socket) { [socket] in
      _ = try Listener(path: socket) { connection in
        let message = try await connection.receive(limit: 1 << 20) {
          $0.count < 4 ? nil : 4 + Int(UInt32(startOf: $0[...]))
        }
        if let message { try await Self.play(Array(message.dropFirst(4))) }
      }
    }
  }

  func seeds() -> [[UInt8]] {
    let state = [1 << DeviceState.Flag.canIdentify.rawValue, 5]
    let facts = PrintFacts(reader: "driver/0", user: "alice", label: "", fingerNumber: 7, digest: "00")
    let start = [
      DriverMessage(.added, numbers: state, texts: ["Reader", "driver", "0"]), DriverMessage(.enumerated),
      DriverMessage(.firmwareEnds), facts.message, DriverMessage(.listening),
    ]
    let ends = [
      DriverMessage(.match, numbers: [0]), DriverMessage(.noMatch), ReaderError.failed("why").message,
    ]
    return ends.map {
      (start + [$0, DriverMessage(.changed, numbers: state), DriverMessage(.done)]).flatMap(\.bytes)
    }
  }

  func test(_ input: [UInt8]) throws { _ = try exchange([UInt8](uint32: input.count) + input, with: socket) }

  /// The input goes in small pieces, so that the daemon's calls come between its messages.
  @Loop private static func play(_ input: [UInt8]) async throws {
    let (ours, theirs) = try UnixSocket.pair()
    var unused: Descriptor? = theirs
    let readers = Readers { try LinkedProcess(on: require(unused.take(), "there are no other drivers")) }
    let asking = Loop.spawn { _ = try? await readers.describe(print.bytes) }
    let listening = Loop.spawn {
      try? await readers.waitUntilFound()
      let turn = Turn(nil, at: readers, isCallerStopped: { false }) { _ in }
      defer { turn.end() }
      let touch = try? await turn.touch(among: [print]) { _ in
        true
      } cue: { _ in
      }
      if case .match(let found) = touch {
        precondition(found == print, "only a print that was given matches")
      }
    }
    for start in stride(from: 0, to: input.count, by: 16) {
      try? ours.write(Array(input.dropFirst(start).prefix(16)))
      try await giveWay()
    }
    for reader in readers.known {
      precondition(
        reader.name == reader.name.printable && reader.enrollStages <= 1000, "a reader is harmless to show")
    }
    UnixSocket.hangUp(ours)
    for task in [asking, listening] { task.cancel() }
    await readers.close()
  }
}
