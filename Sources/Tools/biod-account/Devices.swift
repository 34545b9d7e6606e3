import BiodAccount
import BiodConsole
import BiodDaemonConsole
import BiodPosix

extension Command {
  static let deviceEnable = Command(
    name: "device enable", syntax: "[--with finger|passcode]",
    summary: "Let this machine sign in by finger or passcode",
    details:
      "By default it is the finger if one is enrolled, and otherwise the passcode. It takes a sign-in within the last five minutes.",
    examples: ["biodctl account device enable"], valued: ["with"]
  ) { run in
    let asked: DeviceMethod? = try run.choice("with")
    let command = try AccountInvocation(resuming: run)
    let offer = try command.wait { await $0.availableMethods() }
    let status = try? run.call(GetStatus(user: nil))
    if status == nil { say("biod does not answer. See: biodctl doctor") }
    let prefersPasscode =
      status?.passcode == true && (status?.fingers.isEmpty == true || !offer.methods.contains(.finger))
    if asked == nil, prefersPasscode, let note = offer.note { say(note) }
    let device = try command.enable(asked ?? (prefersPasscode ? .passcode : .finger))
    try run.finish(device, ["This device now signs in by \(device.method.rawValue)."])
  }

  static let deviceDisable = Command(
    name: "device disable", syntax: "[--with finger|passcode|password]",
    summary: "Remove this machine's registration, and its key",
    details: "Deleting the key takes your finger, or else your passcode or system password.",
    examples: ["biodctl account device disable"],
    valued: ["with"]
  ) { run in
    let command = try AccountInvocation(resuming: run)
    try run.withProof(to: "delete this device's key", byPasscode: command.known?.device?.method != .finger) {
      proof in
      do { try command.recently { try command.wait { try await $0.disableDevice(using: proof) } } } catch let
        problem as Problem
      {
        guard
          [.wrongFinger, .wrongPasscode, .deviceUnusable, .cancelled, .unknownDevice].contains(problem.kind)
        else { throw problem }
        throw Refusal(
          .passwordOnly, "This device can no longer sign in, but its key is still there: \(problem)")
      }
    }
    try run.finish(["device": false], ["This device no longer signs in."])
  }

  static let deviceList = Command(
    name: "device list", summary: "List the machines that can sign in",
    examples: ["biodctl account device list"]
  ) { run in
    let command = try AccountInvocation(resuming: run)
    let (devices, own) = (try command.wait { try await $0.devices() }, command.known?.device?.id)
    if devices.isEmpty { say("No device yet. Add this one with: biodctl account device enable") }
    try run.finish(
      devices,
      devices.map {
        "\($0.id)  \($0.name.padded(to: 24))\($0.method.rawValue.padded(to: 10))\($0.added.prefix(10))"
          + ($0.id == own ? "  (this one)" : "")
      })
  }

  static let deviceRevoke = revoke("device", "Stop a machine from signing in, and end its sessions") {
    try await $0.revokeDevice($1)
  }

  static let passkeyList = Command(
    name: "passkey list", summary: "List the passkeys that sign in on the server's pages",
    examples: ["biodctl account passkey list"]
  ) { run in
    let command = try AccountInvocation(resuming: run)
    let passkeys = try command.wait { try await $0.passkeys() }
    if passkeys.isEmpty { say("No passkey yet. Add one at \(command.client.origin)/account") }
    try run.finish(passkeys, passkeys.map { "\($0.id)  \($0.name.padded(to: 24))\($0.added.prefix(10))" })
  }

  static let passkeyRevoke = revoke("passkey", "Stop a passkey from signing in, and end its sessions") {
    try await $0.revokePasskey($1)
  }

  static let sessionList = Command(
    name: "session list", summary: "List where you are signed in", examples: ["biodctl account session list"]
  ) { run in
    let command = try AccountInvocation(resuming: run)
    let sessions = try command.wait { try await $0.sessions() }
    func local(_ time: String) -> String { Timestamp.span(time)?.lowerBound.local ?? time }
    try run.finish(
      sessions,
      sessions.map {
        let note = $0.restorableUntil.map { "  (idle; its app can restore it until \(local($0)))" }
        return "\($0.id)  \(local($0.started))  \($0.browser ? "browser" : "app"), \($0.method)"
          + ($0.current ? "  (this one)" : note ?? "")
      })
  }

  static let sessionRevoke = revoke("session", "End a session") { try await $0.revokeSession($1) }

  private static func revoke(
    _ what: String, _ summary: String,
    _ call: @escaping @Sendable (AccountClient, String) async throws -> Void
  ) -> Command {
    Command(
      name: "\(what) revoke", syntax: "ID", summary: summary, details: "The ID is from \(what) list.",
      examples: ["biodctl account \(what) revoke \"$id\""], operands: 1...1
    ) { run in
      let (command, id) = (try AccountInvocation(resuming: run), run.options.operands[0])
      try command.recently { try command.wait { try await call($0, id) } }
      try run.finish(["revoked": id], ["Revoked."])
    }
  }
}

extension AccountInvocation {
  /// The choice of method, after a sign-in at a terminal. The sign-in stands, whatever comes of it.
  func makeOffer() throws {
    guard let offer = try wait({ await $0.offer() }) else { return }
    if let note = offer.note { say(note) }
    guard !offer.methods.isEmpty else { return say("Once biod answers, run: biodctl account device enable") }
    say("How would you like to sign in on this machine from now on?")
    let methods = offer.methods.map {
      ($0.rawValue, $0 == .finger ? "With my finger (recommended)" : "With a six-digit passcode")
    }
    let instead = known?.hasPassword == false ? "Neither" : "Password only"
    let others = [("not-now", "\(instead), for now"), ("never", "\(instead), and never ask again")]
    guard let answer = try run.choose(methods + others) else { return }
    do {
      guard let method = DeviceMethod(rawValue: answer) else {
        return try wait { try await $0.decline(forGood: answer == "never") }
      }
      try enable(method)
      say("Done. Next time, biodctl account login takes just your \(method.rawValue).")
    } catch {
      say("\(error)")
      say("You are signed in. To try again, run: biodctl account device enable")
    }
  }

  /// At a terminal, a finger or passcode that is not there yet is set up first.
  @discardableResult
  fileprivate func enable(_ method: DeviceMethod) throws -> Device {
    if let status = try? run.call(GetStatus(user: nil)) {
      if method == .passcode, !status.passcode {
        guard run.isInteractive else {
          throw Problem(.deviceUnusable, "There is no passcode yet. Run: biodctl passcode set")
        }
        say("First, choose this machine's passcode. It never leaves the machine.")
        try run.setPasscode()
      } else if method == .finger, status.fingers.isEmpty, !status.readers.isEmpty, run.isInteractive {
        say("First, enrol your right index finger.")
        try run.call(
          Enroll(
            user: nil, password: run.passwordForChange(status), finger: .rightIndex, reader: nil,
            invalidate: nil))
      }
    }
    return try recently { try wait { try await $0.enableDevice(method) } }
  }
}
