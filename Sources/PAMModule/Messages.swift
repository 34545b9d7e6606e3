// What the module says to the person, in the form that each host can show.
extension Login {
  static var readerStopped: Text { phrase("The reader has stopped listening; type instead.") }

  /// sudo-rs uses sudo's service. It tags each prompt itself, and prints nothing to standard output.
  private var isSudoRs: Bool { service.isSudo && Host.isSetUID && !Host.hasLibrary("libsudo_util.so.0") }

  /// With `isRace`, the reader listens while the prompt is open.
  func prompt(for offer: Offer, isRace: Bool = false) -> Text {
    let finger: Prompt.Finger =
      // The agent reads nothing else until Enter.
      isRace
      ? agent?.isOnTerminal == true ? .beforeEnter : .now
      : !offer.contains(.finger) ? .none : service.needsSpaceForEnter ? .afterSpace : .afterEnter
    let prompt = Prompt(finger: finger, takesPasscode: offer.contains(.passcode))
    let isNewsDue = !isRace && offer.contains(.fingersLocked) && service.messages == .none
    let news = isNewsDue ? phrase("Fingers are locked.") + text(" ") : []
    // A lock screen or a dialog shows whose it is. In a terminal, this says who is asking, and for whom.
    guard settings.mode == .either, !service.isPolkit else { return translated(news + prompt.unnamed) }
    return (isSudoRs ? [] : text("[") + service.name + text("] ")) + translated(news + prompt.naming(user))
  }

  /// Passes on what the daemon said, if the host can show it. `message` is a `PhraseCode`.
  func tell(_ reply: Reply, _ message: Text, isPrompting: Bool = false, followsTouch: Bool = false) {
    guard !message.isEmpty else { return }
    var isError = reply == .miss || reply == .exhausted
    switch service.messages {
    case .all: break
    case .infoOnly: isError = false
    case .noneWhilePrompting: if isPrompting, reply != .exhausted { return }
    case .errorsForTouchesOnly: if isError, !followsTouch { return }
    case .none: return
    }
    // These programs print information to standard output, which is the command's.
    if service.isCommand, Host.isSetUID, !Host.isOutputTerminal, !isSudoRs { isError = true }
    if isError { host.warn(translated(message)) } else { host.inform(translated(message)) }
  }
}
