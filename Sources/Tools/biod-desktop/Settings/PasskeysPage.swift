import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix

@Loop final class PasskeysPage: Page {
  private let window: PreferencesWindow
  private let passkeys = SearchedGroup(
    of: "passkey", "To add one, choose “security key” where a site offers a passkey.")

  init(in window: PreferencesWindow) { self.window = window }

  var groups: [Group] { [passkeys.group] }

  func load() async throws {
    var (all, after): ([PasskeyInfo], String?) = ([], nil)
    repeat {
      let page = try await Biod().call(ListPasskeys(user: nil, after: after))
      all += page.passkeys
      after = page.next
    } while after != nil
    all.sort { ($0.site, $0.account) < ($1.site, $1.account) }
    passkeys.show(all, searchedBy: { "\($0.site) \($0.account)" }, as: row)
  }

  private func row(for passkey: PasskeyInfo) -> Row {
    let name = "of \(passkey.account) at \(passkey.site)".printable
    let delete = Row.Action("Delete the passkey \(name)", icon: Icon.delete) { [self] in
      let news = await KeySheets(window: window).delete("passkey", name) {
        _ = try await $0.call(DeletePasskey(user: nil, proof: $1, id: passkey.id))
      }
      await finish(news != nil, news ?? "", in: window)
    }
    return Row(passkey.site.printable, passkey.account.printable, actions: [delete])
  }
}
