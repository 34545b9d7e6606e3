import BiodBase64
import BiodEventLoop
import BiodGTK
import BiodKeyUse
import BiodKit
import BiodPosix
import BiodSSH
import BiodTranslation

/// All that is known of one key. It follows the key by its public half, through a change of name.
@Loop final class KeyPage: Page {
  static var unusable: String { translate("Unusable, since your fingers have changed") }

  let list = GroupList([])
  private let settings: SettingsWindow
  private let sheets: KeySheets
  private var key: KeyInfo
  private lazy var about = Group(
    translate("Key"),
    actions: key.isDeviceKey ? [] : [Row.Action(translate("Edit…")) { [self] in await sheets.edit(key) }]
  ).styled("properties")
  private lazy var places = Group(
    translate("Where It Is Used"), actions: [action(translate("Use…")) { [self] in await sheets.use(key) }])
  private lazy var certificates = Group(
    translate("Certificates"),
    actions: [
      action(translate("Add…"), name: translate("Add a Certificate")) { [self] in
        await sheets.addCertificate(to: key)
      }
    ])
  private lazy var ending = Group(
    holding: Button(translate("Delete Key…")).styled("pill", "destructive-action").centred().onClick {
      [self] in
      Loop.spawn { [self] in await sheets.delete(key) }
    })

  init(of key: KeyInfo, in settings: SettingsWindow) {
    (self.key, self.settings, sheets) = (key, settings, KeySheets(window: settings.window))
  }

  func load() async throws {
    let same = try await Biod().keys().filter { $0.fingerprint == key.fingerprint }
    guard let found = same.first(where: { $0.name == key.name }) ?? same.first else {
      return settings.goBack()
    }
    key = found
    settings.retitle(self, to: key.name.printable)
    about.show(facts)
    if key.purpose == .ssh {
      places.show(rows(for: (try? await KeyUses.run { try $0.places(of: [found]) })?[found.ssh]))
      certificates.show(certificateRows)
    }
    list.show(
      [about] + (key.purpose == .ssh ? [places, certificates] : []) + (key.isDeviceKey ? [] : [ending]))
  }

  /// The daemon hears nothing of a change to ssh's or git's settings.
  private func action(_ title: String, name: String? = nil, _ run: @escaping @Loop () async -> Void)
    -> Row.Action
  {
    Row.Action(title, name: name) { [settings] in
      await run()
      settings.refresh()
    }
  }

  private var facts: [Row] {
    let copy = Row.Action(translate("Copy Public Key")) { [self] in
      settings.window.copyToClipboard(key.purpose == .ssh ? key.ssh : key.age ?? key.pem)
      settings.window.toast(translate("Public key copied"))
    }
    let date = key.created.map { Timestamp(milliseconds: Int64($0) * 1000).translatedDate }
    return (key.usable ? [] : [Row(Self.unusable, icon: Icon.warning, iconStyle: "warning")]) + [
      // Translators: a short digest that identifies a key, and not a finger's print.
      Row(key.age == nil ? translate("Key fingerprint") : translate("Public key"), key.fingerprint),
      // Translators: above a date.
      Row(translate("Added"), date ?? translate("Before biod kept dates")),
      Row(translate("Purpose"), key.useTitle, actions: [copy]),
      Row(translate("Released by"), key.policy.title),
      Row(translate("Asks again"), key.reuse.asReuse),
    ]
  }

  private func rows(for places: KeyPlaces?) -> [Row] {
    guard let places else { return [Row(translate("Not set up for ssh or git here"))] }
    let hosts =
      places.hosts.isEmpty ? [] : [Row(translate("Logs in with ssh"), places.hosts.abridged.printable)]
    let repositories =
      (places.git ? [translate("Every repository")] : []) + places.repositories.map(\.printable)
    let stop = action(translate("Stop Using…")) { [self] in await sheets.unuse(key) }
    return hosts + repositories.map { Row(translate("Signs git commits"), $0) }
      + [Row(translate("Go back to the earlier settings"), actions: [stop])]
  }

  private var certificateRows: [Row] {
    guard let all = key.certificates else { return [Row(translate("No certificates"))] }
    let remove = action(translate("Remove All…")) { [self] in await sheets.removeCertificates(of: key) }
    return all.map { certificate in
      let end = certificate.expires.map { Timestamp(milliseconds: Int64(min($0, 1 << 40)) * 1000) }
      let text = end.map {
        $0 < .now()
          ? translate("Ended on \($0.translatedDate)") : translate("Valid until \($0.translatedDate)")
      }
      return Row(text ?? translate("Valid without end"), translate("Signed by \(certificate.authority)"))
    } + [Row(translate("Use the key without certificates"), actions: [remove])]
  }
}

extension KeyInfo {
  /// As `ssh-keygen -l` shows it. An age key's recipient is short enough as it is.
  fileprivate var fingerprint: String {
    let blob = ssh.split(separator: " ").dropFirst().first.flatMap { Base64.standard.decode(String($0)) }
    return age ?? sshFingerprint(of: blob ?? [])
  }
}
