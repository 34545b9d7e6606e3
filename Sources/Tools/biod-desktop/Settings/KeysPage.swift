import BiodEventLoop
import BiodGTK
import BiodKeyUse
import BiodKit
import BiodPosix

/// Keys, and the names of secrets. No secret's value comes into this program.
@Loop final class KeysPage: Page {
  private let window: PreferencesWindow
  private let biod = Biod()
  private lazy var keys = SearchedGroup(
    of: "key", "Their private halves stay in biod.",
    actions: [
      Row.Action("Import…") { [self] in await change { await $0.importKey() } },
      Row.Action("Create…") { [self] in await change { await $0.create() } },
    ])
  private let secrets = SearchedGroup(of: "secret", "What apps and scripts keep here.")

  init(in window: PreferencesWindow) { self.window = window }

  var groups: [Group] { [keys.group, secrets.group] }

  func load() async throws {
    let all = try await biod.keys()
    let places = (try? await KeyUses.run { try $0.places(of: all) }) ?? [:]
    keys.show(all, searchedBy: \.name) { [self] in row(for: $0, usedIn: places[$0.ssh]) }
    secrets.show(try await biod.secrets(), searchedBy: \.name, as: row)
  }

  private func row(for key: KeyInfo, usedIn places: KeyPlaces?) -> Row {
    let name = key.name.printable
    let copy = Row.Action("Copy the public key of \(name)", icon: Icon.copy) { [self] in
      // The row may be older than a key that was made again under its name.
      guard let key = try? await biod.key(named: key.name) else { return await refresh() }
      window.copyToClipboard(key.purpose == .ssh ? key.ssh : key.age ?? key.pem)
      window.toast("Copied the public key")
    }
    let edit = Row.Action("Edit the key \(name)", icon: "document-edit-symbolic") { [self] in
      await change { await $0.edit(key) }
    }
    let delete = Row.Action("Delete the key \(name)", icon: Icon.delete) { [self] in
      await change { await $0.delete(key) }
    }
    let use = Row.Action("Use the key \(name) for ssh or git", icon: "network-server-symbolic") { [self] in
      await change { await $0.use(key) }
    }
    let unuse = Row.Action("Stop using the key \(name)", icon: "edit-undo-symbolic") { [self] in
      await change { await $0.unuse(key) }
    }
    let notes = [
      places.map { "Used for " + $0.notes.joined(separator: ", ").printable }
        ?? (key.purpose == .ssh ? "For ssh and git" : key.purpose == .age ? "For age" : "For signing in"),
      key.policy == .owner ? nil : key.policy.title,
      key.reuse > 0 ? "Reused for \(key.reuse) s" : nil,
      key.certificates.map { $0.count == 1 ? "Has a certificate" : "Has \($0.count) certificates" },
    ]
    let isFixed = key.name == "device"
    return Row(
      name, key.usable ? notes.compactMap { $0 }.joined(separator: " · ") : Self.unusable,
      actions: isFixed
        ? [copy]
        : [copy] + (key.purpose == .ssh ? [use] : []) + (places == nil ? [] : [unuse]) + [edit, delete])
  }

  private func row(for secret: SecretInfo) -> Row {
    let name = secret.name
    let delete = Row.Action("Delete the secret \(name.printable)", icon: Icon.delete) { [self] in
      await change { await $0.delete("secret", name) { try await $0.deleteSecret(named: name, using: $1) } }
    }
    return Row(name.printable, secret.usable ? secret.policy.title : Self.unusable, actions: [delete])
  }

  private static let unusable = "Unusable, since your fingers have changed"

  private func change(_ ask: @Loop (KeySheets) async -> String?) async {
    let news = await ask(KeySheets(window: window))
    await finish(news != nil, news ?? "", in: window)
  }
}
