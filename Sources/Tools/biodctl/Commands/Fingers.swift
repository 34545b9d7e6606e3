import BiodConsole
import BiodDaemonConsole
import BiodProtocol

extension Command {
  static let enroll = Command(
    name: "enroll", syntax: "[FINGER] [--reader NUMBER] [--yes]", summary: "Add a finger",
    details: """
      FINGER is left or right, and thumb, index, middle, ring or little. Without it, the right index finger
      or else the next that is free. It takes your password, except from root. A new finger invalidates
      keys and secrets with the finger policy, so it names them and asks first, unless you say --yes.
      """,
    examples: ["biodctl enroll", "biodctl enroll left-thumb", "sudo biodctl enroll --user alice"],
    operands: 0...3, flags: ["yes"], valued: ["reader"]
  ) { run in
    let words = run.options.operands
    let named = words.isEmpty ? nil : try run.finger(named: words.joined(separator: " "))
    let reader = try run.number("reader")
    let status = try run.call(GetStatus(user: run.user))
    let taken = status.readers.first { [nil, $0.number].contains(reader) && !$0.underShutLid }?.fingers
    guard let finger = named ?? Finger.usualOrder.first(where: { taken?.contains($0) != true }) else {
      throw Refusal(.alreadyEnrolled, "All ten fingers are enrolled. Delete one first.")
    }
    _ = try run.changingFingers(of: status) {
      try run.call(Enroll(user: run.user, password: $0, finger: finger, reader: reader, invalidate: $1))
    }
    try run.finish(
      ["user": status.user, "finger": finger.rawValue], ["Enrolled \(finger.rawValue) for \(status.user)."])
    if status.fingers.isEmpty, status.keyring == .off { run.offerKeyringChoice(to: status.user) }
    if status.fingers.isEmpty, !status.passkeyDevice { run.offerPasskeys(to: status.user) }
    if !status.passcode, run.isInteractive {
      say("For when the reader will not do, add a passcode: biodctl passcode set")
    }
  }

  static let delete = Command(
    name: "delete", syntax: "FINGER [--yes]", summary: "Remove a finger",
    details: """
      It takes your password, except from root. Deleting your last finger invalidates keys and secrets with
      the finger policy, so it names them and asks first, unless you say --yes.
      """,
    examples: ["biodctl delete right-index"], operands: 1...3, flags: ["yes"]
  ) { run in
    let finger = try run.finger(named: run.options.operands.joined(separator: " "))
    let status = try run.call(GetStatus(user: run.user))
    guard status.fingers.contains(finger) else {
      throw Refusal(.notFound, "\(status.user) has no \(finger.spoken) enrolled. See: biodctl status")
    }
    let deleted = try run.changingFingers(of: status) {
      try run.call(DeleteFinger(user: run.user, password: $0, finger: finger, invalidate: $1))
    }
    try run.finish(deleted, ["Deleted \(finger.rawValue)."] + deleted.advice)
  }
}

extension Deleted {
  var advice: [String] {
    leftOnChip == 0
      ? [] : ["A copy may still be on the reader's chip, and logs nobody in. See: sudo biodctl chip list"]
  }
}
