import BiodCTAP
import BiodEventLoop
import BiodPosix

/// Carries reports between a connection and its authenticator. It goes on reading while a request waits for a
/// touch, so that the request can be cancelled and other channels answered.
@Loop final class HIDConnection {
  private static let keepAliveInterval = Duration.milliseconds(90)
  /// How long a client may pause in the middle of a message.
  private static let patience = Duration.milliseconds(500)
  private static let needsPresence: UInt8 = 2

  private let connection: ClientConnection
  private let authenticator: Authenticator
  private var channels = HIDChannels()
  private var request: (task: Task<Void, Never>, keepAlive: Watch)?
  private var requestCount = 0
  private var timer: Watch?

  init(_ connection: ClientConnection, _ authenticator: Authenticator) {
    self.connection = connection
    self.authenticator = authenticator
  }

  func run() async throws {
    defer {
      drop()
      timer.take()?.cancel()
    }
    while let report = try await connection.receivePacket() {
      guard !authenticator.isSilent else { continue }
      for action in channels.take(report) {
        switch action {
        case .answer(let message): connection.send(message.reports)
        case .run(let message): start(message)
        case .cancel: request?.task.cancel()
        case .drop: drop()
        }
      }
      if !channels.isReceiving(besides: report) { restartTimer() }
      try await connection.flush()
    }
  }

  private func start(_ message: HID.Message) {
    requestCount += 1
    let (number, channel) = (requestCount, message.channel)
    let task = Loop.spawn { [self] in
      let answer = await authenticator.answer(message.body, on: channel)
      guard number == requestCount, let (_, keepAlive) = request.take() else { return }
      keepAlive.cancel()
      channels.finish()
      connection.send(HID.Message(.cbor, answer, on: channel).reports)
      try? await connection.flush()
    }
    let keepAlive = HID.Message(.keepAlive, [Self.needsPresence], on: channel).reports
    request = (
      task, Watch(every: Self.keepAliveInterval) { [connection] in connection.sendUnlessBehind(keepAlive) }
    )
  }

  private func drop() {
    guard let (task, keepAlive) = request.take() else { return }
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
