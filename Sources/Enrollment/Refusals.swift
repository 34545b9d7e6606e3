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
        Phrase("This finger is already on the reader's chip. Delete it first, or use another.").orAtTerminal(
          "This finger is already on the reader's chip. Delete it first (see biodctl chip list), or use another."
        )
      )
    case ReaderError.chipFull:
      self.init(
        .readerUnavailable,
        Phrase("The reader's chip is full. Delete a finger.").orAtTerminal(
          "The reader's chip is full. Delete a finger, or see biodctl chip list."))
    case ReaderError.notOnChip:
      self.init(
        .readerUnavailable, Phrase("The reader's chip has lost your print.").advising("Run: biodctl enroll"))
    case ReaderError.unplugged:
      self.init(.readerUnavailable, Phrase("The reader was unplugged. Plug it in and try again."))
    case ReaderError.tooHot:
      self.init(.readerUnavailable, Phrase("The reader is too hot. Try again in a few minutes."))
    case ReaderError.interrupted:
      self.init(.readerUnavailable, Phrase("Sleep, a lock or a switch of user took the reader. Try again."))
    case ReaderError.failed(let cause):
      self.init(.readerUnavailable, Phrase("The reader failed: \(cause). Try again."))
    case ReaderError.crashed:
      self.init(.readerUnavailable, Phrase("The reader's driver crashed, and was started again. Try again."))
    case ReaderError.hung:
      self.init(.readerUnavailable, Phrase("The reader's driver hung, and was started again. Try again."))
    case ReaderError.starting:
      self.init(
        .readerUnavailable, Phrase("A reader's driver is still starting. Try again in a few minutes."))
    case ReaderError.timedOut:
      self.init(.readerUnavailable, Phrase("The reader stopped waiting, or did not answer. Try again."))
    case is ReaderError:
      self.init(.readerUnavailable, Phrase("The reader gave a wrong answer. Try again, or replug it."))
    case is SlowHash.NoMemory:
      self.init(
        .unavailable,
        Phrase("There is too little free memory, so nothing was tried. Close a program, and try again.")
      )
    case is CallerStopped: self.init(.unavailable, Phrase("The program was stopped. Try again."))
    case is TimedOut, WhoListens.Pause.time: self.init(.timedOut, Phrase("The time ran out. Try again."))
    case let pause as WhoListens.Pause:
      self.init(.readerUnavailable, Phrase("The reader is not listening: \(pause.words)."))
    case is CancellationError: self.init(.unavailable, Phrase("biod is stopping. Try again."))
    default:
      self.init(
        .unavailable, Phrase("biod cannot go on: \(error). Check its disk; the password still works."))
    }
  }
}
