import BiodEventLoop
import BiodGTK
import BiodPosix

/// One of the settings window's pages. It keeps nothing, and asks the daemon each time that it is looked at.
@Loop protocol Page {
  var groups: [Group] { get }
  func load() async throws
}

@Loop final class SettingsWindow {
  private let application: Application
  private let window: PreferencesWindow

  init(in application: Application) {
    self.application = application
    window = PreferencesWindow("Fingers and Keys", of: application)
    add(LoginPage(in: window), "Login", icon: Icon.finger)
    add(KeysPage(in: window), "Keys", icon: Icon.key)
    add(PasskeysPage(in: window), "Passkeys", icon: "web-browser-symbolic")
    add(HistoryPage(), "History", icon: "document-open-recent-symbolic")
    add(SystemPage(in: window), "System", icon: "emblem-system-symbolic")
  }

  func run() async throws {
    let closed = Promise<Void>()
    window.onCloseRequest { closed.fulfil(()) }
    application.onActivate(window.present)
    window.present()
    try await closed.value()
    ThisProcess.exit(0)
  }

  private func add(_ page: some Page, _ title: String, icon: String) {
    window.addPage(title, icon: icon, page.groups) { Loop.spawn { await page.refresh() } }
  }
}

extension Page {
  /// If the daemon does not answer, the page says that and nothing else.
  func refresh() async {
    do { try await load() } catch {
      let problem = Row(
        "This cannot be shown", "\(error)".printable, icon: Icon.warning, iconStyle: "warning")
      for group in groups { group.show(group === groups.first ? [problem] : []) }
    }
  }

  /// After a sheet: says what was done, if anything was, and shows the result.
  func finish(_ isDone: Bool, _ news: String, in window: PreferencesWindow) async {
    await refresh()
    if isDone { window.toast(news.printable) }
  }
}

enum Icon {
  static let copy = "edit-copy-symbolic"
  static let finger = "auth-fingerprint-symbolic"
  static let key = "dialog-password-symbolic"
  static let delete = "user-trash-symbolic"
  static let warning = "dialog-warning-symbolic"
}
