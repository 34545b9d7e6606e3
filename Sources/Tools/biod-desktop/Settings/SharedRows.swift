import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

// The rows that are on a page, and that the set-up offers too.
@Loop extension Row {
  static func keyring(_ status: Status, over window: TabbedWindow) -> Row {
    let choose = Action(translate("Choose…")) { await LoginSheets.over(window)?.setKeyring() }
    return Row(
      translate("Login keyring"), status.keyring.title, icon: "changes-prevent-symbolic", actions: [choose])
  }

  static func passkeys(_ status: Status, over window: TabbedWindow) -> Row {
    let text =
      Phrase("biod appears to browsers and ssh as a USB security key.")
      + Phrase("If you have a real one too, plug it in before Firefox asks for it.")
    let isOn = status.passkeyDevice
    return Row(translate("Use your finger for passkeys"), text.translated(), icon: Icon.passkey, isOn: isOn) {
      do {
        _ = try await Biod().call(SetPasskeyDevice(user: nil, enabled: !isOn))
        window.toast(
          isOn
            ? translate("Passkeys turned off. Any that you have are kept.") : translate("Passkeys turned on"))
      } catch { window.toast(error.translated) }
    }
  }

  static func backup(_ status: Status, over window: TabbedWindow) -> Row {
    let last = status.lastBackup.flatMap(Timestamp.span)?.lowerBound.translatedDate
    let save = Action(translate("Back Up…")) { await BackupSheets(window: window).save() }
    return Row(
      translate("Save a backup"),
      last.map { translate("The last backup is from \($0).") } ?? translate("No backup is on record."),
      icon: "drive-harddisk-symbolic", actions: [save])
  }
}
