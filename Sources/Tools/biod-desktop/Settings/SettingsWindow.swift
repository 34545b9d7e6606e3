import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// One of the settings window's pages. It asks the daemon each time that it is looked at, and at each change.
@Loop protocol Page: AnyObject {
  var list: GroupList { get }
  func load() async throws
}

/// Decides what the window shows, and keeps that up to date.
@Loop final class SettingsWindow {
  private enum Notice: Equatable {
    case welcome(hasReader: Bool)
    case outage(String)
  }

  let window: TabbedWindow
  private let application: Application
  private let title = translate("Fingers and Keys")
  private var tabs: [any Page] = []
  private var front: (page: any Page, title: String)?
  private var notice: Notice?
  /// Nil until the daemon has first answered.
  private var isWelcoming: Bool?
  private let loading = Gate()

  init(in application: Application) {
    self.application = application
    window = TabbedWindow(
      title, of: application, backName: translate("Back"), menuName: translate("Main Menu"))
    add(LoginPage(in: window), translate("Login"), icon: Icon.finger)
    add(KeysPage(in: self), translate("Keys"), icon: Icon.key)
    add(PasskeysPage(in: window), translate("Passkeys"), icon: Icon.passkey)
    add(HistoryPage(), translate("History"), icon: "document-open-recent-symbolic")
    add(SystemPage(in: window), translate("System"), icon: "emblem-system-symbolic")
    window.addMenuItem(translate("Help"), id: "help", keys: ["F1"]) { [self] in
      open(HelpPage(), titled: translate("Help"))
    }
    window.addMenuItem(translate("About Fingers and Keys"), id: "about") { [window] in
      window.showAbout(
        icon: "org.biod.Settings", version: biodVersion, developer: translate("The biod authors"),
        comments: translate("Manage your fingerprints, passcode, keys and backups"),
        translators: translate("Machine-translated, and not reviewed by a speaker"))
    }
  }

  func run() async throws {
    let closed = Promise<Void>()
    window.onCloseRequest { closed.fulfil(()) }
    // The lid, PAM's files and ssh's settings change with no word from the daemon.
    window.onActiveChange { [self] in if window.isActive { refresh() } }
    application.onActivate(window.present)
    Loop.spawn { [self] in try? await follow() }
    // So that the first thing on the screen is the right one.
    await wait(atMost: .milliseconds(300)) { [self] in await load() }
    window.present()
    try await closed.value()
    ThisProcess.exit(0)
  }

  /// Shows a page in front of the tabs.
  func open(_ page: any Page, titled title: String) {
    front = (page, title)
    window.show(page.list, title: title, back: goBack)
    refresh()
  }

  func retitle(_ page: any Page, to title: String) {
    guard front?.page === page, front?.title != title else { return }
    front?.title = title
    window.show(page.list, title: title, back: goBack)
  }

  func goBack() {
    front = nil
    showNotice()
  }

  func leaveWelcome() {
    (isWelcoming, notice) = (false, nil)
    showNotice()
  }

  func refresh() { Loop.spawn { [self] in await load() } }

  private func add(_ page: some Page, _ title: String, icon: String) {
    tabs.append(page)
    window.addTab(title, icon: icon, page.list, shown: refresh)
  }

  private func follow() async throws {
    var seen: String?
    while true {
      let isKnown = seen != nil
      seen = try? await Biod().call(WaitForChange(user: nil, seen: seen)).revision
      if isKnown || notice != nil { await load() }
      // A script may make changes much faster than anyone can read.
      try await pause(for: seen == nil ? .seconds(1) : .milliseconds(200))
    }
  }

  private func load() async {
    try? await loading.pass { [self] in
      let before = notice
      do { notice = try await welcome() } catch { (notice, front) = (.outage(error.translated), nil) }
      if notice != before { showNotice() }
      do { try await (front?.page ?? tabs.first(where: \.list.isShown))?.load() } catch {
        window.toast(error.translated)
      }
    }
  }

  private func welcome() async throws -> Notice? {
    let status = try await Biod().call(GetStatus(user: nil))
    if isWelcoming != false {
      let isDue = try await SetUp.isDue(status)
      isWelcoming = isDue && isWelcoming != false
    }
    return isWelcoming == true ? .welcome(hasReader: !status.readers.isEmpty) : nil
  }

  private func showNotice() {
    guard front == nil else { return }
    switch notice {
    case nil: window.showTabs()
    case .welcome(let hasReader):
      window.show(SetUp(settings: self, hasReader: hasReader).welcome, title: title, back: nil)
    case .outage(let cause):
      let text = cause + "\n" + translate("Your password still logs you in.")
      // A daemon that has lost its store answers nothing else.
      let restore = Row.Action(translate("Restore…"), BackupSheets(window: window).restore)
      let page = StatusPage(
        translate("Fingers Are Unavailable"), text, icon: Icon.warning,
        actions: [.restart(over: window), restore])
      window.show(page, title: title, back: nil)
    }
  }
}

extension Row.Action {
  @Loop static func restart(over window: TabbedWindow) -> Row.Action {
    Row.Action(translate("Restart biod")) {
      do { try await Biodctl.restartDaemon() } catch { window.toast(error.translated) }
    }
  }
}

enum Icon {
  static let copy = "edit-copy-symbolic"
  static let finger = "auth-fingerprint-symbolic"
  static let key = "dialog-password-symbolic"
  static let passkey = "web-browser-symbolic"
  static let delete = "user-trash-symbolic"
  static let warning = "dialog-warning-symbolic"
}
