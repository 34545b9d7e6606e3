import BiodPosix

/// One device's channels. It gives them out, puts reports together, and lets one request through at a time,
/// not counting those that were set aside.
package struct HIDChannels {
  package enum Action: Equatable {
    case answer(HID.Message)
    /// Run this CTAP request, and call `finish` when it has been answered.
    case run(HID.Message)
    /// End this channel's request, which then gives its own answer.
    case cancel(UInt32)
    /// End it with no answer.
    case drop(UInt32)
  }

  private static let asideLimit = 3

  /// As a tuple it crashes the compiler in the fuzzer's build.
  private struct Partial {
    let channel: UInt32
    let command: UInt8
    let length: Int
    var next: UInt8 = 0
    var body: [UInt8]
  }

  /// The channel whose message is not yet whole.
  package var receiving: UInt32? { partial?.channel }
  private var partial: Partial?
  private var running: UInt32?
  /// Oldest first.
  private var aside: [UInt32] = []
  private var unanswered: [UInt32] { aside + [running].compactMap { $0 } }
  private var lastChannel: UInt32 = 0

  package init() {}

  package mutating func finish(_ channel: UInt32) {
    if running == channel { running = nil }
    aside.removeAll { $0 == channel }
  }

  /// Lets other channels be served while this one's request goes on.
  package mutating func setAside(_ channel: UInt32) -> [Action] {
    guard running == channel else { return [] }
    running = nil
    aside.append(channel)
    return aside.dropLast(Self.asideLimit).map(Action.cancel)
  }

  /// Gives up on the rest of a message.
  package mutating func timeOut() -> HID.Message? {
    partial.take().map { HID.Message(.timeout, on: $0.channel) }
  }

  package mutating func take(_ report: [UInt8]) -> [Action] {
    let channel = UInt32(startOf: report[...])
    guard report.count == HID.reportSize else { return refuse(.invalidLength, channel) }
    guard report[4] & 0x80 != 0 else { return takeMore(report, on: channel) }
    let (command, length) = (report[4] & 0x7f, Int(report[5]) << 8 | Int(report[6]))
    let isKnown = channel != 0 && channel <= lastChannel
    switch HID.Command(rawValue: command) {
    case .initialize where isKnown || channel == HID.broadcast:
      return length == 8 ? initialize(channel, nonce: Array(report[7..<15])) : refuse(.invalidLength, channel)
    // The device's helper broadcasts this when the last program has closed it.
    case .cancel: return unanswered.filter { [$0, HID.broadcast].contains(channel) }.map(Action.cancel)
    default: break
    }
    guard isKnown else { return refuse(.invalidChannel, channel) }
    if receiving == channel { return refuse(.invalidSequence, channel) }
    guard partial == nil, running == nil, !aside.contains(channel) else { return refuse(.busy, channel) }
    guard length <= HID.sizeLimit else { return refuse(.invalidLength, channel) }
    partial = Partial(channel: channel, command: command, length: length, body: Array(report[7...]))
    return deliverIfWhole()
  }

  private mutating func takeMore(_ report: [UInt8], on channel: UInt32) -> [Action] {
    guard receiving == channel else { return [] }
    guard report[4] == partial?.next else { return refuse(.invalidSequence, channel) }
    partial?.next += 1
    partial?.body += report[5...]
    return deliverIfWhole()
  }

  private mutating func deliverIfWhole() -> [Action] {
    guard let whole = partial, whole.body.count >= whole.length else { return [] }
    partial = nil
    let (channel, body) = (whole.channel, Array(whole.body.prefix(whole.length)))
    switch HID.Command(rawValue: whole.command) {
    case .ping: return [.answer(HID.Message(.ping, body, on: channel))]
    case .cbor where body.isEmpty: return refuse(.invalidLength, channel)
    case .cbor:
      running = channel
      return [.run(HID.Message(.cbor, body, on: channel))]
    default: return refuse(.invalidCommand, channel)
    }
  }

  /// A broadcast asks for a new channel. On a channel, it ends whatever that was doing.
  private mutating func initialize(_ channel: UInt32, nonce: [UInt8]) -> [Action] {
    if channel == HID.broadcast, lastChannel < HID.broadcast - 1 { lastChannel += 1 }
    if receiving == channel { partial = nil }
    let (version, hasCBOR, lacksU2F): (UInt8, UInt8, UInt8) = (2, 0x04, 0x08)
    let given = [UInt8](uint32: Int(channel == HID.broadcast ? lastChannel : channel))
    let answer = HID.Message(
      .initialize, nonce + given + [version, 1, 0, 0, hasCBOR | lacksU2F], on: channel)
    guard unanswered.contains(channel) else { return [.answer(answer)] }
    finish(channel)
    return [.drop(channel), .answer(answer)]
  }

  private mutating func refuse(_ fault: HID.Fault, _ channel: UInt32) -> [Action] {
    if receiving == channel { partial = nil }
    return [.answer(HID.Message(fault, on: channel))]
  }
}
