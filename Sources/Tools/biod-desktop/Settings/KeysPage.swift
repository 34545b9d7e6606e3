import BiodEventLoop
import BiodGTK
import BiodKeyUse
import BiodKit
import BiodPosix
import BiodTranslation

/// Keys, and the names of secrets. No stored secret's value comes into this program.
@Loop final class KeysPage: Page {
  let list: GroupList
  private let settings: SettingsWindow
  private let keys: SearchedGroup
  private let secrets: SearchedGroup

  init(in settings: SettingsWindow) {
    let (keySheets, secretSheets) = (
      KeySheets(window: settings.window), SecretSheets(window: settings.window)
    )
    keys = SearchedGroup(
      translate("Keys"),
      translate("Programs can ask to use a key. Its private half leaves biod only in a backup."),
      search: translate("Search keys"), whenEmpty: translate("No keys yet"),
      actions: [
        Row.Action(translate("Import…"), keySheets.importKey),
        Row.Action(translate("Create…"), keySheets.create),
      ])
    secrets = SearchedGroup(
      translate("Secrets"), translate("Passwords and tokens that apps and scripts can ask for."),
      search: translate("Search secrets"), whenEmpty: translate("No secrets yet"),
      actions: [Row.Action(translate("Add…"), name: translate("Add a Secret"), secretSheets.add)])
    (self.settings, list) = (settings, GroupList([keys.group, secrets.group]))
  }

  func load() async throws {
    keys.show(try await Biod().keys(), searchedBy: \.name, as: row)
    secrets.show(try await Biod().secrets(), searchedBy: \.name, as: row)
  }

  private func row(for key: KeyInfo) -> Row {
    Row(key.name.printable, key.usable ? key.useTitle : KeyPage.unusable, icon: Icon.key) { [settings] in
      // The row may be older than a key that was made again under its name.
      guard let key = try? await Biod().key(named: key.name) else { return }
      settings.open(KeyPage(of: key, in: settings), titled: key.name.printable)
    }
  }

  private func row(for secret: SecretInfo) -> Row {
    let (name, sheets) = (secret.name, SecretSheets(window: settings.window))
    let replace = Row.Action(translate("Replace…"), name: translate("Replace: \(name)")) {
      await sheets.replace(name)
    }
    let delete = Row.Action(translate("Delete"), icon: Icon.delete, name: translate("Delete: \(name)")) {
      await sheets.delete(name)
    }
    return Row(
      name.printable, secret.usable ? secret.policy.title : KeyPage.unusable, actions: [replace, delete])
  }
}

extension KeyInfo {
  var isDeviceKey: Bool { name == "device" }
  var useTitle: String { isDeviceKey ? translate("Logging in to this machine") : purpose.title }
}
