import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix

/// Fingers, the passcode and the keyring.
@Loop final class LoginPage: Page {
  private let window: PreferencesWindow
  private let biod = Biod()
  private lazy var fingers = Group(
    "Fingers", "A finger logs you in, and releases your keys and secrets.",
    actions: [Row.Action("Add Finger…") { [self] in await enrol() }])
  private let others = Group("Other Ways In", "Your password always works too.")
  private let session = Group("After Logging In")
  private var status: Status?

  init(in window: PreferencesWindow) { self.window = window }

  var groups: [Group] { [fingers, others, session] }

  func load() async throws {
    let status = try await biod.call(GetStatus(user: nil))
    self.status = status
    fingers.show(status.fingers.map { row(for: $0, status) } + obstacle(status))
    others.show([passcodeRow(status)])
    let choose = Row.Action("Choose…") { [self] in await setKeyring() }
    let effect = status.keyring.effect.capitalised
    session.show([Row("Login keyring", effect, icon: "changes-prevent-symbolic", actions: [choose])])
  }

  private func row(for finger: Finger, _ status: Status) -> Row {
    let readers = status.readers.filter { $0.fingers.contains(finger) }.map(\.name.printable)
    return Row(
      finger.spoken.capitalised, readers.isEmpty ? "Its reader is not connected" : readers.abridged,
      icon: Icon.finger,
      actions: [Row.Action("Delete \(finger.spoken)", icon: Icon.delete) { [self] in await delete(finger) }])
  }

  private func obstacle(_ status: Status) -> [Row] {
    if status.fingers.isEmpty {
      let advice = status.readers.isEmpty ? "No reader was found. A passcode needs none." : ""
      return [Row("No finger is enrolled", advice)]
    }
    guard let obstacle = status.fingerObstacle else { return [] }
    let title = status.lockedOut ? "Fingers are locked" : "No finger can be used now"
    let actions = status.lockedOut ? [unlocking] : []
    return [Row(title, obstacle.forWindow, icon: Icon.warning, iconStyle: "warning", actions: actions)]
  }

  private func passcodeRow(_ status: Status) -> Row {
    let set = Row.Action(status.passcode ? "Change…" : "Set Passcode…") { [self] in await setPasscode() }
    let remove = Row.Action("Remove passcode", icon: Icon.delete) { [self] in await removePasscode() }
    let purpose = "Six digits, for when a finger will not do"
    return Row(
      "Passcode", status.passcode ? status.passcodeObstacle?.forWindow ?? purpose : purpose,
      icon: "input-dialpad-symbolic", actions: status.passcode ? [set, remove] : [set])
  }

  private var unlocking: Row.Action { Row.Action("Unlock…") { [self] in await unlock() } }

  /// Changing who can get in takes it, except from root.
  private func passwordInput() -> (name: String, widget: Field) {
    let field = Field(isSecret: true)
    field.isVisible = status?.changesNeedPassword != false
    return ("Password", field)
  }

  private func enrol() async {
    await refresh()
    guard let status else { return }
    let finger = await Enrolment(status, password: passwordInput(), over: window).run()
    await finish(finger != nil, "Enrolled your \(finger?.spoken ?? "")", in: window)
    if finger != nil, status.fingers.isEmpty, !status.passkeyDevice {
      await PasskeySwitch(window: window).offer()
    }
  }

  private func delete(_ finger: Finger) async {
    let password = passwordInput()
    let sheet = Sheet(
      "Delete your \(finger.spoken)?", verb: "Delete", isDestructive: true, over: window, inputs: [password])
    var news = "Deleted your \(finger.spoken)"
    let isDone = await sheet.run { [biod] isAgreed in
      let call = DeleteFinger(
        user: nil, password: password.widget.given, finger: finger, invalidate: isAgreed)
      if try await biod.call(call).leftOnChip > 0 { news += ". A copy on the reader's chip logs nobody in." }
    }
    await finish(isDone, news, in: window)
  }

  private func setPasscode() async {
    let (password, new, again) = (passwordInput(), Field(isSecret: true), Field(isSecret: true))
    let sheet = Sheet(
      "Set a passcode", "Choose six digits that are hard to guess.", verb: "Set", over: window,
      inputs: [password, ("New passcode", new), ("Repeat it", again)])
    let isDone = await sheet.run { [biod] _ in
      let passcode = try Passcode(new.text.trimmed)
      guard again.text.trimmed == passcode.digits else {
        throw Refusal(.weakPasscode, "Passcodes do not match")
      }
      _ = try await biod.call(
        SetPasscode(user: nil, password: password.widget.given, passcode: passcode.digits))
    }
    await finish(isDone, "Passcode set", in: window)
  }

  private func removePasscode() async {
    let password = passwordInput()
    let sheet = Sheet(
      "Remove the passcode?", verb: "Remove", isDestructive: true, over: window, inputs: [password])
    let isDone = await sheet.run { [biod] _ in
      _ = try await biod.call(SetPasscode(user: nil, password: password.widget.given, passcode: nil))
    }
    await finish(isDone, "Passcode removed", in: window)
  }

  private func setKeyring() async {
    let options: [(String, KeyringOpening)] = [
      ("Its own prompt, when it is needed", .off), ("The password, at the first login", .password),
      ("Your finger", .finger),
    ]
    let (opening, password) = (Choice(options, selected: status?.keyring), Sheet.fallback())
    let sheet = Sheet(
      "What opens your keyring?",
      "A login by finger leaves it locked. To open it with a finger, biod keeps your password, sealed. "
        + "Without disk encryption, whoever takes the disk can read it.",
      verb: "Save", over: window, inputs: [("Opened by", opening), password])
    let isDone = await sheet.run { [biod] _ in
      if opening.value == .finger { sheet.reveal(password.widget) }
      _ = try await biod.call(SetKeyring(user: nil, opening: opening.value, password: password.widget.given))
    }
    await finish(isDone, "The keyring \(opening.value.effect)", in: window)
  }

  private func unlock() async {
    let (answer, takesPasscode) = (Field(isSecret: true), status?.passcodeObstacle == nil)
    let sheet = Sheet(
      "Unlock your fingers", verb: "Unlock", over: window,
      inputs: [(takesPasscode ? "Passcode or password" : "Password", answer)])
    var answers = TypedAnswers()
    let isDone = await sheet.run { [biod] _ in
      guard let typed = answer.given else { throw Refusal(.passwordRequired, "Type it first.") }
      _ = try await biod.call(Unlock(user: nil, proof: answers.proof(typed, mayBePasscode: takesPasscode)))
    }
    await finish(isDone, "Unlocked", in: window)
  }
}

extension Field {
  /// An empty field is no answer, and so is never counted as a wrong one.
  var given: String? { text.isEmpty ? nil : text }
}
