import BiodCTAP
import BiodPosix
import Testing

private typealias Actions = [HIDChannels.Action]

private let nonce: [UInt8] = Array("12345678".utf8)

private func reports(of message: HID.Message) -> [[UInt8]] {
  let bytes = message.reports
  return stride(from: 0, to: bytes.count, by: 64).map { Array(bytes[$0..<$0 + 64]) }
}

private func firstReport(_ command: UInt8, length: Int, on channel: UInt32) -> [UInt8] {
  let head: [UInt8] = [0x80 | command, UInt8(length >> 8), UInt8(length & 0xff)]
  return [UInt8](uint32: Int(channel)) + head + [UInt8](repeating: 0, count: 57)
}

private func refusal(_ fault: HID.Fault, on channel: UInt32) -> Actions {
  [.answer(HID.Message(fault, on: channel))]
}

private func request(on channel: UInt32) -> HID.Message { HID.Message(.cbor, [4], on: channel) }

private func ping(of size: Int = 1, on channel: UInt32) -> HID.Message {
  HID.Message(.ping, (0..<size).map { UInt8($0 % 251) }, on: channel)
}

/// Channels 1 to 5 have been given out.
final class HIDChannelTests {
  private var channels = HIDChannels()

  init() { for _ in 1...5 { _ = send(HID.Message(.initialize, nonce, on: HID.broadcast)) } }

  @Test func aBroadcastGetsItsNonceBackAndTheNextChannel() {
    let body: [UInt8] = nonce + [0, 0, 0, 6, 2, 1, 0, 0, 0x0c]
    let expected: Actions = [.answer(HID.Message(.initialize, body, on: HID.broadcast))]
    #expect(send(HID.Message(.initialize, nonce, on: HID.broadcast)) == expected)
  }

  @Test(arguments: [0, 57, 58, 116, 117, HID.sizeLimit])
  func aMessageOfAnySizeComesBackWhole(size: Int) {
    #expect(send(ping(of: size, on: 1)) == [.answer(ping(of: size, on: 1))])
  }

  @Test(arguments: [0, 6, HID.broadcast])
  func aChannelThatWasNotGivenOutIsRefused(channel: UInt32) {
    #expect(send(ping(on: channel)) == refusal(.invalidChannel, on: channel))
  }

  @Test func aWrongLengthOrCommandIsRefusedAndTheChannelStillWorks() {
    #expect(take(firstReport(0x03, length: 3, on: 1)) == refusal(.invalidCommand, on: 1))
    #expect(take(firstReport(0x10, length: 0, on: 1)) == refusal(.invalidLength, on: 1))
    #expect(take(firstReport(0x01, length: HID.sizeLimit + 1, on: 1)) == refusal(.invalidLength, on: 1))
    #expect(take(firstReport(0x06, length: 5, on: 1)) == refusal(.invalidLength, on: 1))
    #expect(take([0, 0, 0, 1, 0x81]) == refusal(.invalidLength, on: 1))
    #expect(take([]) == refusal(.invalidLength, on: 0))
    #expect(send(ping(on: 1)) == [.answer(ping(on: 1))])
  }

  @Test(arguments: [0, 2])
  func aReportOutOfOrderEndsItsMessage(wrong: Int) {
    let parts = reports(of: ping(of: 200, on: 1))
    #expect(take(parts[0]).isEmpty)
    #expect(take(parts[wrong]) == refusal(.invalidSequence, on: 1))
    #expect(parts.dropFirst().flatMap(take).isEmpty)
  }

  @Test func anotherChannelCanNeitherInterruptAMessageNorAddToIt() {
    let (own, other) = (reports(of: ping(of: 100, on: 1)), reports(of: ping(of: 100, on: 2)))
    #expect(take(own[0]).isEmpty)
    #expect(channels.receiving == 1)
    #expect(other.flatMap(take) == refusal(.busy, on: 2))
    #expect(take(own[1]) == [.answer(ping(of: 100, on: 1))])
  }

  @Test func aMessageThatIsNeverFinishedTimesOutAndFreesTheDevice() {
    _ = take(firstReport(0x01, length: 200, on: 1))
    let faults = [channels.timeOut(), channels.timeOut()]
    #expect(faults == [HID.Message(.timeout, on: 1), nil])
    #expect(send(request(on: 2)) == [.run(request(on: 2))])
  }

  @Test func oneRequestRunsAtATime() {
    #expect(send(request(on: 1)) == [.run(request(on: 1))])
    channels.finish(2)
    #expect(send(request(on: 2)) == refusal(.busy, on: 2))
    channels.finish(1)
    #expect(send(request(on: 2)) == [.run(request(on: 2))])
  }

  @Test func aRequestThatIsSetAsideKeepsOnlyItsOwnChannelBusy() {
    #expect(setAsideRequest(on: 1).isEmpty)
    #expect(send(ping(on: 2)) == [.answer(ping(on: 2))])
    #expect(send(ping(on: 1)) == refusal(.busy, on: 1))
    channels.finish(1)
    #expect(send(ping(on: 1)) == [.answer(ping(on: 1))])
  }

  @Test func aFourthRequestThatIsSetAsideCancelsTheOldest() {
    #expect([1, 2, 3].flatMap(setAsideRequest).isEmpty)
    #expect(setAsideRequest(on: 4) == [.cancel(1)])
  }

  @Test func aCancelEndsItsOwnChannelsRequestAndABroadcastEndsAll() {
    _ = setAsideRequest(on: 1) + send(request(on: 2))
    #expect(send(HID.Message(.cancel, on: 3)).isEmpty)
    #expect(send(HID.Message(.cancel, on: 2)) == [.cancel(2)])
    #expect(send(HID.Message(.cancel, on: HID.broadcast)) == [.cancel(1), .cancel(2)])
  }

  @Test func initializingAChannelAgainDropsItsRequestAndKeepsItsNumber() {
    _ = send(request(on: 2))
    let body: [UInt8] = nonce + [0, 0, 0, 2, 2, 1, 0, 0, 0x0c]
    let expected: Actions = [.drop(2), .answer(HID.Message(.initialize, body, on: 2))]
    #expect(send(HID.Message(.initialize, nonce, on: 2)) == expected)
    #expect(send(request(on: 1)) == [.run(request(on: 1))])
  }

  private func take(_ report: [UInt8]) -> Actions { channels.take(report) }

  private func send(_ message: HID.Message) -> Actions { reports(of: message).flatMap(take) }

  private func setAsideRequest(on channel: UInt32) -> Actions {
    _ = send(request(on: channel))
    return channels.setAside(channel)
  }
}
