import BiodCPAM

/// One question to the daemon. Closing the link withdraws it.
final class DaemonLink {
  /// The daemon sends a heartbeat twice a second. One that is silent for this long is frozen.
  private static let usualPatience: Int64 = 1500

  let socket: Int32
  private(set) var deadline: Int64
  /// What came with the reply `verified`.
  private(set) var keyringPassword: Answer?
  private let patience: Int64
  /// The time that the person has to answer, in milliseconds. With no limit it is longer than any machine runs.
  private let answerTime: Int64
  /// No heartbeat keeps the link open after this.
  private var lastMoment: Int64
  private var inbox: [UInt8] = []

  /// Nil, at once, unless a daemon run by root or by this process's own user takes the question.
  init?(folder: Text, asking question: Question, secret: Answer? = nil, patience: Int64? = nil) {
    socket = BiodCPAM.socket(
      AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_NONBLOCK.rawValue | SOCK_CLOEXEC.rawValue), 0)
    self.patience = patience ?? Self.usualPatience
    deadline = now() + self.patience
    answerTime =
      [0, .max].contains(question.seconds) || question.facts.contains(.hasPrompt)
      ? 1 << 50 : Int64(question.seconds) * 1000
    lastMoment = deadline + ([.finger, .passcode, .newPassword].contains(question.kind) ? answerTime : 0)
    inbox.reserveCapacity(2 * Frame.sizeLimit)  // So that it never moves, and leaves no copy behind.
    guard connect(to: folder + text("/pam.sock")), isTrusted, send(question, secret) else { return nil }
  }

  deinit { if socket >= 0 { close(socket) } }

  /// The next reply, if a whole one has come. A daemon that talks nonsense is unavailable.
  func next() -> (reply: Reply, body: Text)? {
    while true {
      if let length = Frame.length(in: inbox), length <= inbox.count { return take(length) }
      var chunk = [UInt8](repeating: 0, count: 256)
      defer { explicit_bzero(&chunk, 256) }
      let count = recv(socket, &chunk, 256, 0)
      if count < 0, libc_errno() == EAGAIN, now() < deadline { return nil }
      guard count > 0 else { return (.gone, []) }
      guard inbox.count < Frame.sizeLimit else { return (.unavailable, []) }
      for byte in chunk[..<count] { inbox.append(byte) }
    }
  }

  /// Waits for the final reply.
  func outcome() -> (reply: Reply, body: Text) {
    while true {
      guard let received = next() else {
        _ = firstReadable(of: [socket], until: deadline)
        continue
      }
      if received.reply.rawValue >= Reply.offer.rawValue { return received }
    }
  }

  /// Waits for the offer. The person's time to answer starts when it has come.
  func offer() -> Offer {
    let (reply, body) = outcome()
    deadline = now() + patience
    lastMoment = deadline + answerTime
    return Offer(rawValue: reply == .offer ? body.first ?? 0 : 0)
  }

  private func take(_ length: Int) -> (reply: Reply, body: Text) {
    defer { inbox.removeFirst(length) }
    deadline = min(now() + patience, lastMoment)
    let reply = Reply(rawValue: inbox[0]) ?? .unavailable
    guard reply == .verified else { return (reply, Frame(startOf: inbox)?.body ?? []) }
    if length > 3 {
      let password = Answer(copying: nil)
      for index in 3..<length { password.storage[index - 3] = CChar(truncatingIfNeeded: inbox[index]) }
      explicit_bzero(&inbox, length)
      keyringPassword = password
    }
    return (reply, [])
  }

  private func connect(to path: Text) -> Bool {
    var address = sockaddr_un()
    address.sun_family = sa_family_t(AF_UNIX)
    guard path.count < MemoryLayout.size(ofValue: address.sun_path) else { return false }
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path) }
    return withUnsafeBytes(of: address) {
      BiodCPAM.connect(socket, $0.bindMemory(to: sockaddr.self).baseAddress, socklen_t($0.count)) == 0
    }
  }

  private var isTrusted: Bool { Peer(of: socket).map { $0.uid == 0 || $0.uid == geteuid() } ?? false }

  /// The frame is built around a blank, so that the secret is copied once and that copy can be wiped.
  private func send(_ question: Question, _ secret: Answer?) -> Bool {
    var question = question
    question.secret = Text(repeating: 0, count: secret?.count ?? 0)
    var bytes = question.frame.bytes
    guard bytes.count < Frame.sizeLimit else { return false }
    return bytes.withUnsafeMutableBytes { frame in
      guard let start = frame.baseAddress else { return false }
      defer { explicit_bzero(start, frame.count) }
      if let secret {
        withExtendedLifetime(secret) {
          _ = memcpy(start + frame.count - secret.count, secret.storage, secret.count)
        }
      }
      return BiodCPAM.send(socket, start, frame.count, Int32(MSG_NOSIGNAL)) == frame.count
    }
  }
}
