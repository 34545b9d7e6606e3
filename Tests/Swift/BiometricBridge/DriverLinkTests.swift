import BiodBiometricBridge
import BiodEventLoop
import BiodPosix
import Testing

/// The test plays drivers that have been taken over.
@Suite(OnLoop()) struct DriverLinkTests {
  @Loop final class Machine {
    let readers: Readers
    private let link: DriverLink
    private let socket: Descriptor
    private let changes = Condition()
    private var heard: [DriverMessage] = []
    private var hasEnded = false

    init() throws {
      ThisProcess.surviveFailedWrites()  // As the daemon does.
      let (ours, theirs) = try UnixSocket.pair()
      var unused: Descriptor? = theirs
      readers = Readers {
        guard let socket = unused.take() else { throw ReaderError.crashed }
        return LinkedProcess(on: socket)
      }
      (socket, link) = (ours, DriverLink(ours))
      link.start { [self] in
        heard.append($0)
        changes.broadcast()
      } broken: { [self] in
        hasEnded = true
        changes.broadcast()
      }
    }

    func add(_ device: Int, stages: Int = 5, names: [String] = ["Reader", "driver", "0"]) {
      say(DriverMessage(.added, numbers: [0, stages], texts: names), about: device)
    }

    func say(_ message: DriverMessage, about device: Int = 0) { link.send(message, about: device) }

    func say(_ bytes: [UInt8]) throws { try socket.write(bytes) }

    func finishSearch() async throws {
      say(DriverMessage(.enumerated))
      try await readers.waitUntilFound()
    }

    func hear(_ kind: DriverMessage.Kind) async throws {
      try await wait { [self] in heard.contains { $0.kind == kind } }
      heard = []
    }

    func isCutOff() async -> Bool { (try? await wait { [self] in hasEnded }) != nil }

    private func wait(until isTrue: @escaping @Loop () -> Bool) async throws {
      try await withDeadline(.seconds(20)) { [changes] in try await changes.wait { isTrue() } }
    }
  }

  @Test @Loop func namesAndCountsAreMadeHarmless() async throws {
    let machine = try Machine()
    machine.add(
      1, stages: Int(UInt32.max), names: ["\u{1b}[2J" + String(repeating: "x", count: 9000), "a\nb\0c"])
    try await machine.finishSearch()
    let reader = try #require(machine.readers.present.first)
    #expect(reader.name == "?[2J" + String(repeating: "x", count: 252))
    #expect(reader.identity == "a?b/")
    #expect(reader.enrollStages == 1000)
  }

  @Test(arguments: [[1, 1], Array(1...17)]) @Loop func namingAReaderTwiceOrTooManyEndsTheLink(devices: [Int])
    async throws
  {
    let machine = try Machine()
    for device in devices { machine.add(device) }
    #expect(await machine.isCutOff())
  }

  @Test(arguments: [[999, 0, 0], [0, 0, 9] + Array(0..<9), [0, 0, 2, 1], [0, 0, 0, 5], [0, 0]])
  @Loop func whatIsNoMessageEndsTheLink(words: [Int]) async throws {
    let machine = try Machine()
    try machine.say(([words.count * 4] + words).flatMap([UInt8].init(uint32:)))
    #expect(await machine.isCutOff())
  }

  @Test @Loop func aMatchCountsOnlyOnTheReaderThatListensAndForAPrintThatItWasGiven() async throws {
    let machine = try Machine()
    machine.add(1)
    machine.add(2, names: ["Other", "driver", "1"])
    try await machine.finishSearch()
    machine.say(DriverMessage(.match, numbers: [0]), about: 1)
    let turn = Turn(nil, at: machine.readers, isCallerStopped: { false }) { _ in }
    defer { turn.end() }
    let touch = Promise.spawn {
      try await turn.touch(among: [Print([1], for: "driver/0")]) { _ in
        true
      } cue: { _ in
      }
    }
    try await machine.hear(.listen)
    machine.say(DriverMessage(.match, numbers: [0]), about: 1)
    for device in [1, 2] { machine.say(DriverMessage(.listening), about: device) }
    machine.say(DriverMessage(.match, numbers: [0]), about: 2)
    machine.say(DriverMessage(.match, numbers: [1]), about: 1)
    machine.say(DriverMessage(.badScan, numbers: [999]), about: 1)
    guard case .badScan(.unclear) = try await touch.value() else {
      Issue.record("a match was taken")
      return
    }
  }

  @Test @Loop func aQuestionAboutAPrintFailsWhenTheDriversGo() async throws {
    let machine = try Machine()
    let facts = Promise.spawn { try await machine.readers.describe([1]) }
    try await machine.hear(.describe)
    try machine.say([0, 0, 0, 0])
    await #expect(throws: ReaderError.crashed) { try await facts.value() }
  }
}
