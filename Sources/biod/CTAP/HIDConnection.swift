import BiodCTAP
import BiodEventLoop
import BiodPosix

/// Carries reports between a connection and its authenticator. It goes on reading while a request waits for a
/// touch, so that the request can be cancelled and other channels answered.
@Loop final class HIDConnection {
  private static let keepAliveInterval = Duration.milliseconds(90)
  /// How long a client may pause in the middle of a message.
  private static let patience = Duration.milliseconds(500)
  /// How long a request may keep other channels busy. It can wait for minutes, and the device does not show that its
  /// client has died while another program has it open.
  private static let turn = Duration.seconds(5)
  private static let needsPresence: UInt8 = 2

  private let connection: ClientConnection
  private let authenticator: Authenticator
  private var channels = HIDChannels()
  private var requests: [UInt32: (number: Int, task: Task<Void, Never>, keepAlive: Watch)] = [:]
  private var requestCount = 0
  private var timer: Watch?

  init(_ connection: ClientConnection, _ authenticator: Authenticator) {
    self.connection = connection
    self.authenticator = authenticator
  }

  func run() async throws {
    defer {
      requests.keys.forEach(drop)
      timer.take()?.cancel()
    }
    while let report = try await connection.receivePacket() {
      channels.take(report).forEach(perform)
      if [nil, UInt32(startOf: report[...])].contains(channels.receiving) { restartTimer() }
      try await connection.flush()
    }
  }

  private func perform(_ action: HIDChannels.Action) {
    switch action {
    case .answer(let message): connection.send(message.reports)
    case .run(let message): start(message)
    case .cancel(let channel): requests[channel]?.task.cancel()
    case .drop(let channel): drop(channel)
    }
  }

  private func start(_ message: HID.Message) {
    requestCount += 1
    let (number, channel, endOfTurn) = (requestCount, message.channel, ContinuousClock.now + Self.turn)
    let task = Loop.spawn { [self] in
      let answer = await authenticator.answer(message.body, on: channel)
      guard requests[channel]?.number == number else { return }
      requests.removeValue(forKey: channel)?.keepAlive.cancel()
      channels.finish(channel)
      connection.send(HID.Message(.cbor, answer, on: channel).reports)
      try? await connection.flush()
    }
    let keepAlive = Watch(every: Self.keepAliveInterval) { [self] in
      connection.sendUnlessBehind(HID.Message(.keepAlive, [Self.needsPresence], on: channel).reports)
      if .now > endOfTurn { channels.setAside(channel).forEach(perform) }
    }
    requests[channel] = (number, task, keepAlive)
  }

  private func drop(_ channel: UInt32) {
    guard let (_, task, keepAlive) = requests.removeValue(forKey: channel) else { return }
    task.cancel()
    keepAlive.cancel()
  }

  private func restartTimer() {
    timer.take()?.cancel()
    guard channels.receiving != nil else { return }
    timer = Watch(every: Self.patience) { [self] in
      timer.take()?.cancel()
      if let fault = channels.timeOut() { connection.send(fault.reports) }
    }
  }
}
