import BiodPAMFrames
import BiodPosix

import struct BiodPAMModule.Question

@testable import class BiodPAMModule.DaemonLink

/// Each input is what a module says to the daemon, and then what a daemon says to the module.
struct PAMHarness: Harness {
  private let runtime: String
  /// Where the harness plays the daemon.
  private let folder: String
  private let listener: Descriptor

  init() throws {
    runtime = try startDaemon()
    folder = try temporaryFolder()
    listener = try UnixSocket.listen(at: "\(folder)/pam.sock")
  }

  func seeds() -> [[UInt8]] {
    var question = BiodPAMFrames.Question(.passcode, user: Array("alice".utf8), service: Array("sudo".utf8))
    question.secret = Array("271828".utf8)
    let replies = [Reply.heartbeat.frame(), Reply.cue.frame(Array("Touch".utf8)), Reply.verified.frame()]
    let longest = Reply.advice.frame([UInt8](repeating: 0x61, count: Frame.sizeLimit))
    return [question.frame.bytes, replies.flatMap(\.bytes), longest.bytes + Reply.offer.frame([3]).bytes]
  }

  func test(_ input: [UInt8]) throws {
    try askDaemon(input)
    try answerModule(input)
  }

  private func askDaemon(_ input: [UInt8]) throws {
    let answer = try exchange(input, with: "\(runtime)/pam.sock")
    guard let first = frames(in: input).first, first.count <= Frame.sizeLimit,
      let question = Frame(startOf: input).flatMap(BiodPAMFrames.Question.init)
    else { return try require(answer.isEmpty, "what is not a question gets no answer") }
    try require(question.frame.bytes == first, "a question encodes to the bytes that it came from")
    try require(answer == Reply.unavailable.frame().bytes, "nobody logs in on an empty store")
  }

  private func answerModule(_ input: [UInt8]) throws {
    let question = BiodPAMModule.Question(.finger, user: [0x61], service: [0x62])
    let link = try require(DaemonLink(folder: Array(folder.utf8), asking: question), "the module connects")
    let daemon = try UnixSocket.accept(on: listener)
    try daemon.write(input)
    UnixSocket.hangUp(daemon)
    for frame in frames(in: input) {
      let (reply, body) = try require(link.next(), "the module does not wait for a daemon that has gone")
      if frame.count > Frame.sizeLimit, reply == .unavailable { return }
      let kind = Reply(rawValue: frame[0]) ?? .unavailable
      try require(reply.rawValue == kind.rawValue, "a reply is of the kind that was sent")
      let sent = reply == .verified ? [] : frame.prefix(Frame.sizeLimit).dropFirst(3)
      try require(body[...] == sent, "a body is as it was sent, but for a password")
    }
    try require([.gone, .unavailable].contains(link.next()?.reply), "part of a frame is no reply")
  }

  /// The whole frames, found without the code under test.
  private func frames(in input: [UInt8]) -> [[UInt8]] {
    Array(
      sequence(state: 0) { start in
        guard start + 3 <= input.count else { return nil }
        let end = start + 3 + Int(input[start + 1]) * 256 + Int(input[start + 2])
        defer { start = end }
        return end <= input.count ? Array(input[start..<end]) : nil
      })
  }
}
