import BiodBiometricBridge
import BiodProtocol

/// What the person is told while a request is under way.
package enum Notice {
  /// The reader listens: for this finger, or for any that is enrolled.
  case touch(Finger?, isSwipe: Bool)
  case queue(Turn.Event)
  case badScan(BadScan)
  case wrongFinger
  /// An enrolment has had `done` of its `total` touches.
  case stage(done: Int, total: Int)

  package var progress: RequestProgress {
    switch self {
    case .touch(let finger, let isSwipe):
      return RequestProgress(.touch, isSwipe ? Self.cueToSwipe(finger) : Self.cueToPlace(finger))
    case .queue(.waiting(let holder)):
      return RequestProgress(
        .waiting, Phrase("The reader is in use by \(Phrase(program: holder)); waiting for it"), wait: .inLine)
    case .queue(.soon):
      return RequestProgress(.waiting, Phrase("The reader will listen in a moment"), wait: .soon)
    case .queue(.paused(let cause)):
      return RequestProgress(.waiting, Phrase("The reader is paused: \(cause.words)."), wait: .paused)
    case .queue(.resting):
      return RequestProgress(
        .advice, Phrase("The reader is too hot; it will listen again once it has cooled"))
    case .queue(.fingerNotLifted):
      return RequestProgress(.waiting, Phrase("Lift your hand off the reader first"))
    case .badScan(.unclear): return RequestProgress(.advice, Phrase("The scan was unclear; try again"))
    case .badScan(.tooShort):
      return RequestProgress(.advice, Phrase("That was too quick; try again more slowly"))
    case .badScan(.offCentre):
      return RequestProgress(.advice, Phrase("That was off centre; aim for the middle of the reader"))
    case .badScan(.notLifted):
      return RequestProgress(.advice, Phrase("Lift your hand off the reader, then try again"))
    case .wrongFinger: return RequestProgress(.miss, Phrase("Not recognised; try again"))
    case .stage(let done, let total):
      let next =
        done == total
        ? Phrase("Done")
        : done == total - 1 ? Phrase("Once more, to confirm") : Phrase("Lift, and touch again")
      return RequestProgress(.stage, next, done: done, total: total)
    }
  }
}

extension WhoListens.Pause {
  var words: Phrase {
    switch self {
    case .otherRequest(let name): Phrase("\(Phrase(program: name)) is asking too")
    case .time: Phrase("this request has waited for a while")
    case .personLeft: Phrase("the session was locked or left")
    case .sleep: Phrase("the machine has slept")
    case .lockScreen: Phrase("a lock screen has asked")
    case .enrolment: Phrase("a finger is being enrolled")
    case .earlyTouch: Phrase("a touch may have been meant for another request")
    case .fingerFailed: Phrase("an earlier request failed on it")
    case .pickWithdrawn: Phrase("its approval was broken off")
    case .earlier: Phrase("this request was paused before")
    }
  }
}

extension Phrase {
  /// `name` is as in "sudo (pid 4242)". Only a terminal shows the pid.
  fileprivate init(program name: String) {
    let end = name.ranges(of: " (pid ").last?.lowerBound ?? name.endIndex
    self.init(
      joining: [Phrase(verbatim: String(name[..<end])), Phrase(forTerminal: String(name[end...]))], with: "")
  }
}
