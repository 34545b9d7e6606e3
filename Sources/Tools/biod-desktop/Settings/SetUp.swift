import BiodEventLoop
import BiodGTK
import BiodKit
import BiodTranslation

/// The first run: a finger, a test of it, the passcode, and then the offers.
@Loop struct SetUp {
  let settings: SettingsWindow
  let hasReader: Bool

  /// Whether the user has yet to keep anything in biod.
  static func isDue(_ status: Status) async throws -> Bool {
    guard status.fingers.isEmpty, !status.passcode, try await Biod().keys().isEmpty else { return false }
    return try await Biod().call(ListSecrets(user: nil, after: nil)).secrets.isEmpty
  }

  var welcome: StatusPage {
    let later = Row.Action(translate("Not Now")) { settings.leaveWelcome() }
    guard hasReader else {
      return StatusPage(
        translate("No Fingerprint Reader"),
        translate("Plug one in to add a finger. A passcode of six digits needs no reader."),
        icon: Icon.finger,
        actions: [Row.Action(translate("Set Passcode…"), style: "suggested-action", run), later])
    }
    return StatusPage(
      translate("Log In With Your Finger"),
      translate(
        "A touch can unlock the screen, approve changes and sign you in to websites. Your password still logs you in."
      ),
      icon: Icon.finger, actions: [Row.Action(translate("Set Up…"), style: "suggested-action", run), later])
  }

  private func run() async {
    guard let sheets = await LoginSheets.over(settings.window) else { return }
    if hasReader {
      sheets.step = Sheet.Step(number: 1, count: 4, isOptional: false)
      guard await sheets.enrol() else { return }
      sheets.step = Sheet.Step(number: 2, count: 4)
      await sheets.test()
      sheets.step = Sheet.Step(number: 3, count: 4)
    }
    await sheets.setPasscode()
    guard let status = try? await Biod().call(GetStatus(user: nil)),
      status.passcode || !status.fingers.isEmpty
    else { return }
    settings.leaveWelcome()
    settings.open(OffersPage(in: settings, isStep: hasReader), titled: translate("Finish Setting Up"))
  }
}

/// The last step of the set-up.
@Loop private final class OffersPage: Page {
  let list: GroupList
  private let window: TabbedWindow
  private let offers: Group

  init(in settings: SettingsWindow, isStep: Bool) {
    offers = Group(
      isStep ? translate("Step \(4) of \(4)") : "",
      translate("These are optional, and you can change them at any time."))
    let done = Button(translate("Done")).styled("pill", "suggested-action").centred().onClick(settings.goBack)
    (window, list) = (settings.window, GroupList([offers, Group(holding: done)]))
  }

  func load() async throws {
    let status = try await Biod().call(GetStatus(user: nil))
    offers.show([
      .keyring(status, over: window), .passkeys(status, over: window), .backup(status, over: window),
    ])
  }
}
