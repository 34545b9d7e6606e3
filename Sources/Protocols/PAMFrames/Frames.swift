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

/// From the module. Its body is tries (1 byte), seconds (2 bytes), then user, service and secret with a
/// NUL between them.
package struct Question: Equatable, Sendable {
  package enum Kind: UInt8, Sendable {
    /// What could this user answer with? The reply is `offer`.
    case offer = 1
    case finger, passcode
    /// Check this password, and end the lockout if it is right.
    case unlock
    /// The reply `offer`, and then, if a finger is among what it offers, the replies to `finger`.
    case offerThenFinger
  }

  package let kind: Kind
  package let user: [UInt8]
  package let service: [UInt8]
  package var secret: [UInt8] = []
  package var tries: UInt8 = 0
  package var seconds: UInt16 = 0

  package init(_ kind: Kind, user: [UInt8], service: [UInt8]) {
    self.kind = kind
    self.user = user
    self.service = service
  }

  package init?(_ frame: Frame) {
    let fields = frame.body.dropFirst(3).split(separator: 0, omittingEmptySubsequences: false)
    guard let kind = Kind(rawValue: frame.kind), fields.count == 3 else { return nil }
    self.init(kind, user: Array(fields[0]), service: Array(fields[1]))
    secret = Array(fields[2])
    tries = frame.body[0]
    seconds = UInt16(frame.body[1]) << 8 | UInt16(frame.body[2])
  }

  package var frame: Frame {
    var body = [tries, UInt8(seconds >> 8), UInt8(seconds & 0xff)]
    body += user + [0]
    body += service + [0]
    return Frame(kind: kind.rawValue, body: body + secret)
  }
}

/// From the daemon. Except for `offer`, the body is a sentence for the user, or empty.
package enum Reply: UInt8, Sendable {
  case heartbeat = 0x40
  /// The reader listens.
  case cue
  /// Another request holds the reader, or an earlier finger is still on it.
  case waiting
  case advice, miss

  // The rest are final, but for the `offer` that answers `offerThenFinger`.
  /// The body is one byte of `Offer`.
  case offer
  case verified
  /// The tries ran out, or the user is locked out.
  case exhausted
  case unavailable
  /// The host was stopped, and has lost its place at the reader. It reads this when it resumes, and asks again.
  case stopped

  package func frame(_ body: [UInt8] = []) -> Frame { Frame(kind: rawValue, body: body) }
}

package struct Offer: OptionSet, Sendable {
  package static var finger: Offer { Offer(rawValue: 1) }
  package static var passcode: Offer { Offer(rawValue: 2) }
  package static var fingersLocked: Offer { Offer(rawValue: 4) }
  /// The password would end a lockout, of the fingers or of the passcode.
  package static var unlock: Offer { Offer(rawValue: 8) }

  package let rawValue: UInt8

  package init(rawValue: UInt8) { self.rawValue = rawValue }
}
