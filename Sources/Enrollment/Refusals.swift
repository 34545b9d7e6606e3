import BiodBiometricBridge
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

extension Refusal {
  /// Any error, as a person should hear it. A fault of the daemon's or the reader's also goes to the log.
  package init(explaining error: any Error) {
    let isOrdinary =
      error is Refusal || error is TimedOut || error is CancellationError || error is CallerStopped
      || error is WhoListens.Pause
      || [.tooHot, .duplicate, .interrupted, .unplugged].contains(error as? ReaderError)
    if !isOrdinary { logThinned("a request failed: \(error)") }
    switch error {
    case let refusal as Refusal: self = refusal
    case ReaderError.duplicate:
      self.init(
        .alreadyEnrolled,
        "This finger is already on the reader's chip. Delete it first (see biodctl chip list), or use another."
      )
    case ReaderError.chipFull:
      self.init(.readerUnavailable, "The reader's chip is full. Delete a finger, or see biodctl chip list.")
    case ReaderError.notOnChip:
      self.init(.readerUnavailable, "The reader's chip has lost your print. Run: biodctl enroll")
    case ReaderError.unplugged:
      self.init(.readerUnavailable, "The reader was unplugged. Plug it in and try again.")
    case ReaderError.tooHot:
      self.init(.readerUnavailable, "The reader is too hot. Try again in a few minutes.")
    case ReaderError.interrupted:
      self.init(.readerUnavailable, "Sleep, a lock or a switch of user took the reader. Try again.")
    case ReaderError.failed(let cause):
      self.init(.readerUnavailable, "The reader failed: \(cause). Try again.")
    case ReaderError.crashed:
      self.init(.readerUnavailable, "The reader's driver crashed, and was started again. Try again.")
    case ReaderError.hung:
      self.init(.readerUnavailable, "The reader's driver hung, and was started again. Try again.")
    case ReaderError.starting:
      self.init(.readerUnavailable, "A reader's driver is still starting. Try again in a few minutes.")
    case ReaderError.timedOut:
      self.init(.readerUnavailable, "The reader stopped waiting, or did not answer. Try again.")
    case is ReaderError:
      self.init(.readerUnavailable, "The reader gave a wrong answer. Try again, or replug it.")
    case is SlowHash.NoMemory:
      self.init(
        .unavailable, "There is too little free memory, so nothing was tried. Close a program, and try again."
      )
    case is CallerStopped: self.init(.unavailable, "The program was stopped. Try again.")
    case is TimedOut, WhoListens.Pause.time: self.init(.timedOut, "The time ran out. Try again.")
    case let pause as WhoListens.Pause:
      self.init(.readerUnavailable, "The reader is not listening: \(pause.words).")
    case is CancellationError: self.init(.unavailable, "biod is stopping. Try again.")
    default: self.init(.unavailable, "biod cannot go on: \(error). Check its disk; the password still works.")
    }
  }
}
