import BiodProtocol
import FoundationEssentials
import Posix

/// Calls the daemon's Varlink methods, one connection for each.
struct DaemonClient {
  /// The daemon speaks twice a second while it works, so this is only ever reached by a frozen one.
  private static let patience = 3

  private let folder = ThisProcess.environment("BIOD_RUNTIME_DIR").flatMap { $0.isEmpty ? nil : $0 }

  func call<Method: VarlinkMethod>(_ method: Method, progress: (Progress) -> Void = { _ in }) throws
    -> Method.Answer
  {
    var call = Varlink.Call(method: "\(Varlink.interface).\(Method.name)", parameters: method)
    call.more = true
    let message = Array(try JSONEncoder().encode(call)) + [0]
    guard message.count <= Varlink.sizeLimit else {
      throw Refusal(
        .invalidInput, "That is too long: a request may be \(Varlink.sizeLimit >> 10) KiB at most.")
    }
    let path = "\(folder ?? Varlink.defaultRuntimeFolder)/\(Varlink.socketName)"
    do {
      let socket = try UnixSocket.connect(to: path, patience: Self.patience)
      // These messages carry passwords.
      guard try [0, ThisProcess.effectiveUID].contains(UnixSocket.peer(of: socket).uid) else {
        throw Refusal(.unavailable, "\(path) is served by another user, not by root. Check BIOD_RUNTIME_DIR.")
      }
      try socket.write(message)
      return try answer(from: socket, progress)
    } catch let error as SystemError {
      let cause = error.wouldBlock ? "it is frozen" : error.description
      throw Refusal(.unavailable, "biod does not answer (\(cause)). Run: sudo systemctl restart biod")
    }
  }

  private func answer<Answer: Codable & Sendable>(from socket: Descriptor, _ progress: (Progress) -> Void)
    throws -> Answer
  {
    var inbox: [UInt8] = []
    let decoder = JSONDecoder()
    while case let bytes = try socket.read(upTo: 64 << 10), !bytes.isEmpty {
      inbox += bytes
      while bytes.contains(0), let end = inbox.firstIndex(of: 0) {
        let message = Data(inbox[..<end])
        inbox.removeFirst(end + 1)
        let reply = try decoder.decode(Varlink.Reply<Varlink.Aside>.self, from: message)
        if let error = reply.error {
          let kind = Refusal.Kind(rawValue: String(error.dropFirst(Varlink.interface.count + 1)))
          throw Refusal(
            kind ?? .unavailable, reply.parameters.message ?? "biod answered \(error); restart it")
        }
        guard reply.continues == true else {
          return try decoder.decode(Varlink.Reply<Answer>.self, from: message).parameters
        }
        if let news = reply.parameters.progress { progress(news) }
      }
    }
    throw Refusal(.unavailable, "biod stopped before it answered. See: journalctl -u biod")
  }
}
