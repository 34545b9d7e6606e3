import BiodPosix
import BiodProtocol
import FoundationEssentials

/// One call of a Varlink method, on a connection of its own.
final class DaemonCall: Sendable {
  private enum State {
    case starting, cancelled
    case connected(Descriptor)
  }

  /// In seconds. A working daemon sends a heartbeat twice a second, so only a frozen one takes this long.
  private static let patience = 3

  private let biod: Biod
  /// Sent with the call.
  private let file: Descriptor?
  private let state = Lock(State.starting)

  init(to biod: Biod, file: Descriptor? = nil) {
    self.biod = biod
    self.file = file
  }

  /// From any thread. The daemon takes the hang-up as the end of the request.
  func cancel() {
    state.withLock {
      if case .connected(let socket) = $0 { UnixSocket.hangUp(socket) }
      $0 = .cancelled
    }
  }

  func run<Method: VarlinkMethod>(_ method: Method, progress: (RequestProgress) -> Void) throws(Refusal)
    -> Method.Answer
  {
    do { return try answer(from: send(method), progress) } catch {
      if isCancelled { throw Refusal(.cancelled, Phrase("The request was cancelled.")) }
      if let refusal = error as? Refusal { throw refusal }
      let cause =
        error is DecodingError
        ? "it may be of another version"
        : (error as? SystemError)?.wouldBlock == true ? "it is frozen" : "\(error)"
      throw Refusal(
        .unavailable,
        Phrase("biod does not answer\(Phrase(forTerminal: " (\(cause))")).").advising(
          "Run: sudo systemctl restart biod"))
    }
  }

  private var path: String { "\(biod.folder)/\(Varlink.socketName)" }

  private var isCancelled: Bool { state.withLock { if case .cancelled = $0 { true } else { false } } }

  private func send<Method: VarlinkMethod>(_ method: Method) throws -> Descriptor {
    // A watcher may wait for hours, and heartbeats would keep both ends awake for all of them.
    let isWatching = (method as? ListRequests)?.seen != nil || (method as? WaitForChange)?.seen != nil
    var call = Varlink.Call(method: "\(Varlink.interface).\(Method.name)", parameters: method)
    (call.more, call.codedPhrases) = (!isWatching, true)
    let message = try Varlink.encode(call)
    guard message.count <= Varlink.sizeLimit else {
      throw Refusal(
        .invalidInput, "That is too long: a request may be \(Varlink.sizeLimit >> 20) MiB at most.")
    }
    let socket = try UnixSocket.connect(to: path, patience: isWatching ? 0 : Self.patience)
    // These messages carry passwords and secrets.
    guard try [0, ThisProcess.effectiveUID].contains(UnixSocket.peer(of: socket).uid) else {
      throw Refusal(.unavailable, "\(path) is served by another user, not by root. Check BIOD_RUNTIME_DIR.")
    }
    try state.withLock {
      guard case .starting = $0 else { throw CancellationError() }
      $0 = .connected(socket)
    }
    try UnixSocket.send(message, with: file, on: socket)
    return socket
  }

  private func answer<Answer: Codable & Sendable>(
    from socket: Descriptor, _ progress: (RequestProgress) -> Void
  ) throws -> Answer {
    var inbox: [UInt8] = []
    let decoder = JSONDecoder()
    while case let bytes = try socket.read(upTo: max(16 << 10, inbox.count)), !bytes.isEmpty {
      inbox += bytes
      while bytes.contains(0), let end = inbox.firstIndex(of: 0) {
        let message = Data(inbox[..<end])
        inbox.removeFirst(end + 1)
        let reply = try decoder.decode(Varlink.Reply<Varlink.Aside>.self, from: message)
        if let error = reply.error {
          let kind = Refusal.Kind(rawValue: String(error.dropFirst(Varlink.interface.count + 1)))
          throw Refusal(
            kind ?? .unavailable,
            reply.parameters.message ?? Phrase(verbatim: "biod answered \(error); restart it"))
        }
        guard reply.continues == true else {
          return try decoder.decode(Varlink.Reply<Answer>.self, from: message).parameters
        }
        if let news = reply.parameters.progress { progress(news) }
      }
      if inbox.isEmpty { try biod.meanwhile(socket, Self.patience) }
    }
    throw Refusal(
      .unavailable, Phrase("biod stopped before it answered.").advising("See: journalctl -u biod"))
  }
}
