import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix

@Loop final class PasskeysPage: Page {
  private let window: PreferencesWindow
  private let device = Group("Security Key")
  private let passkeys = SearchedGroup(
    of: "passkey", "To add one, choose “security key” where a site offers a passkey.")

  /// The list takes presence, so it is asked for once, and kept.
  private var listed: [PasskeyInfo] = []
  private var hasAsked = false

  init(in window: PreferencesWindow) { self.window = window }

  var groups: [Group] { [device, passkeys.group] }

  func load() async throws {
    let isOn = try await Biod().call(GetStatus(user: nil)).passkeyDevice
    device.show([PasskeySwitch(window: window).row(isOn: isOn, on: self)])
    guard !hasAsked else { return }
    hasAsked = true
    await ask()
  }

  private func ask() async {
    passkeys.group.show([Row("Confirm that it is you", "The list shows where you have accounts")])
    do throws(Refusal) {
      listed = try await Biod().call(ListPasskeys(user: nil, proof: .finger)).passkeys
    } catch {
      let again = Row.Action("Show Passkeys") { [self] in await askInSheet() }
      return passkeys.group.show([
        Row("Your passkeys are hidden", error.description.forWindow, actions: [again])
      ])
    }
    show()
  }

  /// This also takes the password, where no dialog does.
  private func askInSheet() async {
    let password = Sheet.fallback()
    let sheet = Sheet("Show your passkeys", verb: "Show", over: window, inputs: [password])
    let isShown = await sheet.run(fallingBackOn: password.widget) { [self] in
      listed = try await $0.call(ListPasskeys(user: nil, proof: $1)).passkeys
    }
    if isShown { show() }
  }

  private func show() {
    let sorted = listed.sorted { ($0.site, $0.account) < ($1.site, $1.account) }
    passkeys.show(sorted, searchedBy: { "\($0.site) \($0.account)" }, as: row)
  }

  private func row(for passkey: PasskeyInfo) -> Row {
    let name = "of \(passkey.account) at \(passkey.site)".printable
    let delete = Row.Action("Delete the passkey \(name)", icon: Icon.delete) { [self] in
      let news = await KeySheets(window: window).delete("passkey", name) {
        _ = try await $0.call(DeletePasskey(user: nil, proof: $1, id: passkey.id))
      }
      guard let news else { return }
      listed.removeAll { $0.id == passkey.id }
      show()
      window.toast(news.printable)
    }
    return Row(passkey.site.printable, passkey.account.printable, actions: [delete])
  }
}
