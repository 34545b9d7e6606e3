import BiodEventLoop
import BiodPosix

/// One end of the socket between the two processes. It never blocks.
@Loop package final class DriverLink {
  /// How often the drivers' process says that a scan is still under way.
  package static let scanningInterval: Duration = .seconds(10)
  /// Ten prints of images take well under a megabyte.
  private static let sizeLimit = 16 << 20

  private let socket: Descriptor
  private var inbox: [UInt8] = []
  private var outbox: ArraySlice<UInt8> = []
  private var reading: Watch?
  private var writing: Watch?

  package init(_ socket: Descriptor) {
    self.socket = socket
    socket.neverBlock()
  }

  /// `broken` is called once the other side has gone, or has sent what is not a message.
  package func start(hear: @escaping @Loop (DriverMessage) -> Void, broken: @escaping @Loop () -> Void) {
    reading = Watch(socket, for: .readable) { [self] in
      guard !receive(hear) else { return }
      stop()
      broken()
    }
  }

  package func stop() {
    reading.take()?.cancel()
    writing.take()?.cancel()
  }

  package func send(_ message: DriverMessage, about device: Int = 0) {
    guard reading != nil else { return }
    var message = message
    message.device = device
    let isFirst = outbox.isEmpty
    outbox += message.bytes
    // A driver makes several changes in a row, and each write would wake the daemon.
    guard message.kind == .changed else { return flush() }
    if isFirst { Loop.spawn { [self] in flush() } }
  }

  /// A peer that has gone is noticed by reading.
  package func flush() {
    guard !outbox.isEmpty, reading != nil else { return }
    do { outbox = outbox.dropFirst(try socket.writeSome(outbox)) } catch {
      if !error.wouldBlock { outbox = [] }
    }
    if outbox.isEmpty {
      outbox = []
      writing.take()?.cancel()
    } else if writing == nil {
      writing = Watch(socket, for: .writable) { [self] in flush() }
    }
  }

  /// Returns whether the link is still good.
  private func receive(_ hear: (DriverMessage) -> Void) -> Bool {
    do {
      let bytes = try socket.read(upTo: inbox.isEmpty ? 4096 : 1 << 16)
      if bytes.isEmpty { return false }
      inbox += bytes
    } catch {
      return error.wouldBlock
    }
    var rest = inbox[...]
    while reading != nil, let body = rest.takeItem() {
      guard let message = DriverMessage(body: body) else { return false }
      hear(message)
    }
    if rest.count < inbox.count { inbox = Array(rest) }
    return inbox.count <= Self.sizeLimit
  }
}
