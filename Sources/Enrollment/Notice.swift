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
      let which = finger.map { $0.spoken } ?? "finger"
      return RequestProgress(.touch, "\(isSwipe ? "Swipe" : "Place") your \(which) on the fingerprint reader")
    case .queue(.waiting(let holder)):
      return RequestProgress(.waiting, "The reader is in use by \(holder); waiting for it", wait: .inLine)
    case .queue(.soon): return RequestProgress(.waiting, "The reader will listen in a moment", wait: .soon)
    case .queue(.paused(let cause)):
      return RequestProgress(.waiting, "The reader is paused: \(cause.words).", wait: .paused)
    case .queue(.resting):
      return RequestProgress(.advice, "The reader is too hot; it will listen again once it has cooled")
    case .queue(.fingerNotLifted): return RequestProgress(.waiting, "Lift your hand off the reader first")
    case .badScan(.unclear): return RequestProgress(.advice, "The scan was unclear; try again")
    case .badScan(.tooShort): return RequestProgress(.advice, "That was too quick; try again more slowly")
    case .badScan(.offCentre):
      return RequestProgress(.advice, "That was off centre; aim for the middle of the reader")
    case .badScan(.notLifted):
      return RequestProgress(.advice, "Lift your hand off the reader, then try again")
    case .wrongFinger: return RequestProgress(.miss, "Not recognised; try again")
    case .stage(let done, let total):
      let next =
        done == total ? "Done" : done == total - 1 ? "Once more, to confirm" : "Lift, and touch again"
      return RequestProgress(.stage, next, done: done, total: total)
    }
  }
}

extension WhoListens.Pause {
  var words: String {
    switch self {
    case .otherRequest(let name): "\(name) is asking too"
    case .time: "this request has waited for a while"
    case .personLeft: "the session was locked or left"
    case .sleep: "the machine has slept"
    case .lockScreen: "a lock screen has asked"
    case .enrolment: "a finger is being enrolled"
    case .earlyTouch: "a touch may have been meant for another request"
    case .fingerFailed: "an earlier request failed on it"
    case .pickWithdrawn: "its approval was broken off"
    case .earlier: "this request was paused before"
    }
  }
}
