import BiodDoctor
import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// What `biodctl doctor` finds, and the backup.
@Loop final class SystemPage: Page {
  let list: GroupList
  private let window: TabbedWindow
  private let checks = Group(translate("Checks"))
  private let backup = Group(
    translate("Backup"),
    translate("One file holds every user's fingers, keys and secrets, so this takes an administrator."))

  init(in window: TabbedWindow) { (self.window, list) = (window, GroupList([checks, backup])) }

  func load() async throws {
    let status = try await Biod().call(GetStatus(user: nil))
    let findings = try await onOwnThread { try Doctor.examine { status }.findings }
    checks.show(
      (findings.filter { $0.remedy != nil } + findings.filter { $0.remedy == nil }).map {
        row(for: $0, of: status.user)
      })
    let restore = Row.Action(translate("Restore…"), BackupSheets(window: window).restore)
    backup.show([
      .backup(status, over: window),
      Row(
        translate("Restore a backup"), translate("Replaces all that is stored now"),
        icon: "document-revert-symbolic", actions: [restore]),
    ])
  }

  private func row(for finding: Finding, of user: String) -> Row {
    let (message, button) = (
      finding.message.translated(), finding.mend.map { action(for: $0, of: user, from: finding.from ?? "") }
    )
    guard let remedy = finding.remedy?.translated() else {
      return Row(
        message, icon: "object-select-symbolic", iconStyle: "success", actions: button.map { [$0] } ?? [])
    }
    let copy = Row.Action(translate("Copy the Remedy"), icon: Icon.copy) { [window] in
      // A shell would take the marks that keep a command's direction for a part of it.
      window.copyToClipboard(
        String(remedy.unicodeScalars.filter { $0.properties.generalCategory != .format }))
      window.toast(translate("Remedy copied"))
    }
    return Row(message, remedy, icon: Icon.warning, iconStyle: "warning", actions: [button ?? copy])
  }

  private func action(for mend: Finding.Mend, of user: String, from earlier: String) -> Row.Action {
    switch mend {
    case .enroll: Row.Action(translate("Add Finger…")) { [window] in await LoginSheets.over(window)?.enrol() }
    case .unlock: Row.Action(translate("Unlock…")) { [window] in await LoginSheets.over(window)?.unlock() }
    case .passcode:
      Row.Action(translate("Set Passcode…")) { [window] in await LoginSheets.over(window)?.setPasscode() }
    case .keyring:
      Row.Action(translate("Choose…")) { [window] in await LoginSheets.over(window)?.setKeyring() }
    case .backup: Row.Action(translate("Back Up…"), BackupSheets(window: window).save)
    case .restart: .restart(over: window)
    case .reassign:
      asRoot(
        ["reassign", "--yes", "--from", earlier], [user], button: translate("Take Over…"),
        verb: translate("Take Over"),
        title: translate("Take Over These Items?"),
        text: Phrase(
          "Do this only if the earlier account was yours. Its keys and secrets become those of \(user).")
          + Phrase("Fingers and a passcode that you have set since may be replaced by the earlier ones."))
    case .removeFprintdPrints:
      asRoot(
        ["remove-fprintd-prints", "--yes", "--user", user], button: translate("Remove…"),
        verb: translate("Remove"),
        title: translate("Remove the Unencrypted Prints?"),
        text: Phrase("biod does not use them. If you go back to fprintd, you will have to enrol again.")
          + Phrase("Any finger that biod has not imported is lost."))
    case .pruneAudit:
      asRoot(
        ["audit", "prune"], button: translate("Remove…"), verb: translate("Remove"),
        title: translate("Remove Old History?"),
        text: Phrase("Every user's entries that are over a year old are removed, now and from now on."))
    }
  }

  private func asRoot(
    _ command: [String], _ operands: [String] = [], button: String, verb: String, title: String, text: Phrase
  ) -> Row.Action {
    Row.Action(button) { [self] in
      let sheet = Sheet(title, text.translated(), verb: verb, isDestructive: true, over: window)
      sheet.isInterruptible = false  // Only root could stop it.
      _ = await sheet.run { _ in try await Biodctl.runAsRoot(command, operands, for: Nothing.self) }
      try? await load()
    }
  }
}
