import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

@Loop final class PasskeysPage: Page {
  let list: GroupList
  private let window: TabbedWindow
  private let device = Group(translate("Security Key"))
  private let passkeys = SearchedGroup(
    translate("Passkeys"), translate("To add one, choose “security key” where a site offers a passkey."),
    search: translate("Search passkeys"), whenEmpty: translate("No passkeys yet"))

  /// The list takes presence, so it is asked for once, and kept.
  private var listed: [PasskeyInfo] = []
  /// Nil until it has been asked for.
  private var listedAt: Timestamp?

  init(in window: TabbedWindow) { (self.window, list) = (window, GroupList([device, passkeys.group])) }

  func load() async throws {
    device.show([.passkeys(try await Biod().call(GetStatus(user: nil)), over: window)])
    guard let listedAt else {
      listedAt = .now()
      // The other pages must not wait for the touch.
      Loop.spawn { [self] in await ask() }
      return
    }
    let changes = ["passkey_created", "passkey_renamed", "passkey_deleted", "backup_restored"]
    let latest = try await Biod().call(ReadHistory(user: nil, before: nil)).entries
    if latest.contains(where: { $0.time > listedAt.milliseconds && changes.contains($0.type) }) {
      hide(translate("Your passkeys have changed"))
    }
  }

  private func ask() async {
    passkeys.group.show([
      Row(translate("Confirm that it is you"), translate("The list shows where you have accounts"))
    ])
    do throws(Refusal) { show(try await Biod().call(ListPasskeys(user: nil, proof: .finger)).passkeys) } catch
    {
      hide(translate("Your passkeys are hidden"), error.translated)
    }
  }

  private func hide(_ title: String, _ reason: String = "") {
    passkeys.show([PasskeyInfo](), searchedBy: \.site, as: row)
    passkeys.group.show([
      Row(title, reason, actions: [Row.Action(translate("Show Passkeys…")) { [self] in await askInSheet() }])
    ])
  }

  /// This also takes the password, where no dialog does.
  private func askInSheet() async {
    let password = Sheet.fallback()
    let sheet = Sheet(
      translate("Show Your Passkeys"), verb: translate("Show"), over: window, inputs: [password])
    _ = await sheet.run(fallingBackOn: password.widget) { [self] in
      show(try await $0.call(ListPasskeys(user: nil, proof: $1)).passkeys)
    }
  }

  private func show(_ all: [PasskeyInfo]) {
    (listed, listedAt) = (all.sorted { ($0.site, $0.account) < ($1.site, $1.account) }, .now())
    passkeys.show(listed, searchedBy: { "\($0.site) \($0.account)" }, as: row)
  }

  private func row(for passkey: PasskeyInfo) -> Row {
    let delete = Row.Action(
      translate("Delete"), icon: Icon.delete,
      name: translate("Delete: \("\(passkey.site), \(passkey.account)")")
    ) { [self] in
      let what = Phrase("The passkey of \(passkey.account) at \(passkey.site) will be deleted.")
      let isDone = await Sheet.delete(translate("Delete Passkey?"), what, over: window) { [self] in
        _ = try await $0.call(DeletePasskey(user: nil, proof: $1, id: passkey.id))
        show(listed.filter { $0.id != passkey.id })
      }
      if isDone { window.toast(translate("Passkey deleted")) }
    }
    return Row(passkey.site.printable, passkey.account.printable, actions: [delete])
  }
}
