// What the module says to the person, in the form that each host can show.
extension Login {
  static var readerStopped: Text { text("The reader has stopped listening; type instead.") }

  /// sudo-rs uses sudo's service. It tags each prompt itself, and prints nothing to standard output.
  private var isSudoRs: Bool { service.isSudo && Host.isSetUID && !Host.hasLibrary("libsudo_util.so.0") }

  /// With `isRace`, the reader listens while the prompt is open.
  func prompt(for offer: Offer, isRace: Bool = false) -> Text {
    let typed = offer.contains(.passcode) ? text("Passcode or password") : text("Password")
    var ways = typed
    var hint = Text()
    if isRace, agent?.isOnTerminal == true {
      hint = text(", or a finger and then Enter")  // The agent reads nothing else until then.
    } else if isRace {
      ways = offer.contains(.passcode) ? text("Finger, passcode or password") : text("Finger or password")
    } else if offer.contains(.fingersLocked), service.messages == .none {
      ways = text("Fingers are locked. ") + ways
    } else if offer.contains(.finger) {
      hint =
        service.needsSpaceForEnter ? text(", or a space for the finger") : text(", or Enter for the finger")
    }
    // A lock screen or a dialog shows whose it is. In a terminal, this says who is asking, and for whom.
    guard settings.mode == .either, !service.isPolkit else { return ways + hint + text(": ") }
    let tag = isSudoRs ? [] : text("[") + service.name + text("] ")
    return tag + ways + text(" for ") + user + hint + text(": ")
  }

  /// Passes on what the daemon said, if the host can show it.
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
    if isError { host.warn(message) } else { host.inform(message) }
  }
}
