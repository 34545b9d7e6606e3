import BiodPosix

/// CTAPHID, which carries messages in reports of 64 bytes: CTAP 2.1, section 11.2.
package enum HID {
  package static let reportSize: Int = 64
  package static let broadcast: UInt32 = 0xffff_ffff
  /// What one first report and 128 more can hold.
  package static let sizeLimit: Int = 57 + 128 * 59

  package enum Command: UInt8, Sendable {
    case ping = 0x01
    case initialize = 0x06
    case cbor = 0x10
    case cancel = 0x11
    case keepAlive = 0x3b
    case error = 0x3f
  }

  package enum Fault: UInt8, Sendable {
    case invalidCommand = 0x01
    case invalidLength = 0x03
    case invalidSequence, timeout, busy
    case invalidChannel = 0x0b
  }

  package struct Message: Equatable, Sendable {
    package let channel: UInt32
    package let command: Command
    package let body: [UInt8]

    package init(_ command: Command, _ body: [UInt8] = [], on channel: UInt32) {
      (self.channel, self.command, self.body) = (channel, command, body)
    }

    package init(_ fault: Fault, on channel: UInt32) { self.init(.error, [fault.rawValue], on: channel) }

    /// Its reports, one after another. The body must be within `sizeLimit`.
    package var reports: [UInt8] {
      let address = [UInt8](uint32: Int(channel))
      var bytes =
        address + [0x80 | command.rawValue] + [UInt8](uint32: body.count).suffix(2) + body.prefix(57)
      for (number, start) in stride(from: 57, to: body.count, by: 59).enumerated() {
        bytes += address + [UInt8(truncatingIfNeeded: number)] + body[start...].prefix(59)
      }
      return bytes + repeatElement(0, count: (reportSize - bytes.count % reportSize) % reportSize)
    }
  }
}
