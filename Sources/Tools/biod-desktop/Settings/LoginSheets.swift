import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// The forms for fingers, the passcode and the keyring. Each returns whether its change was made.
@Loop final class LoginSheets {
  /// Where the next form stands in the first set-up.
  var step: Sheet.Step?
  private let window: TabbedWindow
  private let status: Status
  private let biod = Biod()
  /// Once it has been accepted, so that the steps of the set-up do not each ask for it.
  private var password: String?

  init(over window: TabbedWindow, _ status: Status) { (self.window, self.status) = (window, status) }

  /// Nil if the daemon does not answer.
  static func over(_ window: TabbedWindow) async -> LoginSheets? {
    (try? await Biod().call(GetStatus(user: nil))).map { LoginSheets(over: window, $0) }
  }

  @discardableResult
  func enrol() async -> Bool {
    let input = passwordInput()
    let enrolment = Enrolment(status, password: input, over: window)
    return await run(enrolment.sheet, saying: translate("Finger added")) { [self] isAgreed in
      let given = input.widget.given
      try await enrolment.attempt(password: given, isAgreed: isAgreed)
      password = given
    }
  }

  @discardableResult
  func test() async -> Bool {
    let picture = FingerprintPicture(side: 132)
    picture.show(.idle)
    let sheet = Sheet(
      translate("Try Your Finger"), verb: translate("Try Again"), over: window,
      picture: picture.widget.named(translate("Fingerprint")))
    return await run(sheet, atOnce: true, saying: translate("Your finger was recognised")) { _ in
      let biod = sheet.biod {
        picture.show($0.event == .touch ? .listening : $0.event == .waiting ? .idle : .warning)
        sheet.hideForm()
        sheet.say($0.phrase.translated())
      }
      let proof = Proof.touch(Proof.Touch(isOnlyMethod: true, prompt: .own, isPicked: true))
      _ = try await biod.call(Verify(user: nil, proof: proof, reason: nil))
    }
  }

  func delete(_ finger: Finger) async {
    let input = passwordInput()
    let sheet = Sheet(
      translate("Delete Finger?"), finger.title.translated(), verb: translate("Delete"), isDestructive: true,
      over: window,
      inputs: [input])
    var leftOnChip = 0
    await run(sheet, saying: translate("Finger deleted")) { [biod] isAgreed in
      let call = DeleteFinger(user: nil, password: input.widget.given, finger: finger, invalidate: isAgreed)
      leftOnChip = try await biod.call(call).leftOnChip
    }
    if leftOnChip > 0 { window.toast(translate("A copy on the reader's chip stays, and logs nobody in")) }
  }

  func setPasscode() async {
    let (input, new, again) = (passwordInput(), Field(isSecret: true), Field(isSecret: true))
    let sheet = Sheet(
      translate("Set a Passcode"),
      translate("Choose six digits that are hard to guess. They work when a finger does not."),
      verb: translate("Set Passcode"), over: window,
      inputs: [input, (translate("New passcode"), new), (translate("Repeat it"), again)])
    await run(sheet, saying: translate("Passcode set")) { [biod] _ in
      let passcode = try Passcode(new.text.trimmed)
      guard again.text.trimmed == passcode.digits else {
        throw Refusal(.weakPasscode, Phrase("Passcodes do not match"))
      }
      _ = try await biod.call(SetPasscode(user: nil, password: input.widget.given, passcode: passcode.digits))
    }
  }

  func removePasscode() async {
    let input = passwordInput()
    let sheet = Sheet(
      translate("Remove Passcode?"), verb: translate("Remove"), isDestructive: true, over: window,
      inputs: [input])
    await run(sheet, saying: translate("Passcode removed")) { [biod] _ in
      _ = try await biod.call(SetPasscode(user: nil, password: input.widget.given, passcode: nil))
    }
  }

  func setKeyring() async {
    let opening = Choice(
      [KeyringOpening.off, .password, .finger].map { ($0.title, $0) }, selected: status.keyring)
    let input = Sheet.fallback()
    let text =
      Phrase("The keyring holds the passwords that your apps save. A login by finger leaves it locked.")
      + Phrase(
        "To open it with a finger, biod keeps your password, sealed. Without disk encryption, whoever takes the disk can read it."
      )
    let sheet = Sheet(
      translate("What Opens Your Keyring?"), text.translated(), verb: translate("Save"), over: window,
      inputs: [(translate("Login keyring"), opening), input])
    await run(sheet, saying: translate("Keyring setting saved")) { [biod] _ in
      if opening.value == .finger { sheet.reveal(input.widget) }
      _ = try await biod.call(SetKeyring(user: nil, opening: opening.value, password: input.widget.given))
    }
  }

  func unlock() async {
    let (answer, takesPasscode) = (Field(isSecret: true), status.passcodeObstacle == nil)
    let sheet = Sheet(
      translate("Unlock Your Fingers"), verb: translate("Unlock"), over: window,
      inputs: [(takesPasscode ? translate("Passcode or password") : translate("Password"), answer)])
    var answers = TypedAnswers()
    await run(sheet, saying: translate("Fingers unlocked")) { [biod] _ in
      guard let typed = answer.given else { throw Refusal(.passwordRequired, Phrase("Type it first.")) }
      _ = try await biod.call(Unlock(user: nil, proof: answers.proof(typed, mayBePasscode: takesPasscode)))
    }
  }

  /// Changing who can get in takes it, except from root.
  private func passwordInput() -> (name: String, widget: Field) {
    let field = Field(password ?? "", isSecret: true)
    field.isVisible = status.changesNeedPassword && password == nil
    return (translate("Password"), field)
  }

  @discardableResult
  private func run(
    _ sheet: Sheet, atOnce: Bool = false, saying news: String, _ attempt: @escaping Sheet.Attempt
  ) async -> Bool {
    sheet.mark(as: step)
    let isDone = await sheet.run(atOnce: atOnce, attempt)
    if isDone { window.toast(news) }
    return isDone
  }
}
