// What pam_biod.so and the daemon say to each other on pam.sock. The module is Embedded Swift and cannot
// import this target, so it compiles this same file through a symbolic link.
//
// A connection carries one question, and then frames from the daemon up to a final one. A frame is its
// kind (1 byte), the length of its body (2 bytes, big-endian) and the body.

package struct Frame: Equatable, Sendable {
  package static let sizeLimit: Int = 2048

  package let kind: UInt8
  package let body: [UInt8]

  /// A body past the limit is cut short.
  package init(kind: UInt8, body: [UInt8]) {
    self.kind = kind
    self.body = Array(body.prefix(Self.sizeLimit - 3))
  }

  /// The first frame in `bytes`, once all of it is there.
  package init?(startOf bytes: [UInt8]) {
    guard let length = Self.length(in: bytes), length <= bytes.count else { return nil }
    self.init(kind: bytes[0], body: Array(bytes[3..<length]))
  }

  /// The length of the first frame, once its header is there.
  package static func length(in bytes: [UInt8]) -> Int? {
    bytes.count < 3 ? nil : 3 + (Int(bytes[1]) << 8 | Int(bytes[2]))
  }

  package var bytes: [UInt8] { [kind, UInt8(body.count >> 8), UInt8(body.count & 0xff)] + body }
}

/// From the module. Its body is tries (1 byte), seconds (2), the facts (1), the agent's pid (4) and uid (4), and
/// then user, service and secret with a NUL between them.
package struct Question: Equatable, Sendable {
  package enum Kind: UInt8, Sendable {
    /// What could this user answer with? The reply is `offer`.
    case offer = 1
    case finger, passcode
    /// Check this password, and if it is right, end the lockout and renew the keyring's copy.
    case password
    /// The reply `offer`, and then, if a finger is among what it offers, the replies to `finger`.
    case offerThenFinger
    /// The same as `password`, but the reply waits for the check.
    case newPassword
    /// The person has pressed Enter, so this host's open request is to listen afresh.
    case pick
  }

  package struct Facts: OptionSet, Sendable {
    /// It is a lock screen that takes the password meanwhile, and waits for the finger until it is unlocked.
    package static var waitsForUnlock: Facts { Facts(rawValue: 1) }
    /// The same, from a module that has had the reply `screenLocked` and then lost the daemon.
    package static var wasScreenLocked: Facts { Facts(rawValue: 2) }
    /// A prompt is open beside the reader, so the request can be paused.
    package static var hasPrompt: Facts { Facts(rawValue: 4) }
    /// The person has just typed at this host.
    package static var isPicked: Facts { Facts(rawValue: 8) }
    /// The module has had the reply `paused`, and then had to ask again.
    package static var wasPaused: Facts { Facts(rawValue: 16) }
    /// The line has no `mode=`, and the module has no default for the service.
    package static var isUnnamed: Facts { Facts(rawValue: 32) }
    /// The stack loaded the module as pam_fprintd.so.
    package static var isFprintds: Facts { Facts(rawValue: 64) }

    package let rawValue: UInt8

    package init(rawValue: UInt8) { self.rawValue = rawValue }
  }

  package let kind: Kind
  package let user: [UInt8]
  package let service: [UInt8]
  package var secret: [UInt8] = []
  package var tries: UInt8 = 0
  /// For how long the reader listens. With 0 the daemon decides, and the largest value is no limit.
  package var seconds: UInt16 = 0
  package var facts: Facts = []
  /// The polkit agent for which systemd started the host, or 0.
  package var agentPID: UInt32 = 0
  package var agentUID: UInt32 = 0

  package init(_ kind: Kind, user: [UInt8], service: [UInt8]) {
    self.kind = kind
    self.user = user
    self.service = service
  }

  package init?(_ frame: Frame) {
    let fields = frame.body.dropFirst(12).split(separator: 0, omittingEmptySubsequences: false)
    guard let kind = Kind(rawValue: frame.kind), fields.count == 3 else { return nil }
    func number(at places: Range<Int>) -> UInt32 { frame.body[places].reduce(0) { $0 << 8 | UInt32($1) } }
    self.init(kind, user: Array(fields[0]), service: Array(fields[1]))
    secret = Array(fields[2])
    tries = frame.body[0]
    seconds = UInt16(number(at: 1..<3))
    facts = Facts(rawValue: frame.body[3])
    agentPID = number(at: 4..<8)
    agentUID = number(at: 8..<12)
  }

  package var frame: Frame {
    var body = [tries, UInt8(seconds >> 8), UInt8(seconds & 0xff), facts.rawValue]
    for number in [agentPID, agentUID] {
      body += [24, 16, 8, 0].map { UInt8(truncatingIfNeeded: number >> $0) }
    }
    body += user + [0]
    body += service + [0]
    return Frame(kind: kind.rawValue, body: body + secret)
  }
}

/// From the daemon. Except for `offer` and `verified`, the body is the `PhraseCode` of a sentence, or empty.
package enum Reply: UInt8, Sendable {
  /// The reader listens for this request again only after `pick`.
  case paused = 0x3e
  /// logind says that the user's screen is locked.
  case screenLocked
  case heartbeat
  /// The reader listens.
  case cue
  /// The reader is about to listen, or an earlier finger is still on it.
  case waiting
  case advice, miss

  // The rest are final, but for the `offer` that answers `offerThenFinger`.
  /// The body is one byte of `Offer`.
  case offer
  /// The body is the password that opens the user's keyring, or empty.
  case verified
  /// The tries ran out, or the user is locked out.
  case exhausted
  case unavailable
  /// The host was stopped, and has lost its place at the reader. It reads this when it resumes, and asks again.
  case stopped
  /// The daemon is ending. The module says the same to itself of one that has died or frozen.
  case gone

  package func frame(_ body: [UInt8] = []) -> Frame { Frame(kind: rawValue, body: body) }
}

package struct Offer: OptionSet, Sendable {
  package static var finger: Offer { Offer(rawValue: 1) }
  package static var passcode: Offer { Offer(rawValue: 2) }
  package static var fingersLocked: Offer { Offer(rawValue: 4) }
  /// The password would end a lockout, of the fingers or of the passcode.
  package static var unlock: Offer { Offer(rawValue: 8) }
  /// The daemon keeps a copy of the password for the keyring.
  package static var keyring: Offer { Offer(rawValue: 16) }
  /// Only the shut lid stands in a finger's way, and this is a lock screen, whose prompt may outlast that.
  package static var fingerOnceLidOpens: Offer { Offer(rawValue: 32) }
  /// The daemon knows the service as a lock screen's or a greeter's.
  package static var listedService: Offer { Offer(rawValue: 64) }
  /// The request for a finger that follows will be paused at once.
  package static var startsPaused: Offer { Offer(rawValue: 128) }

  package let rawValue: UInt8

  package init(rawValue: UInt8) { self.rawValue = rawValue }
}
