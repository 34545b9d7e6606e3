import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// Fingers, the passcode and the keyring.
@Loop final class LoginPage: Page {
  let list = GroupList([])
  private let window: TabbedWindow
  private let noReader = Group(holding: noReaderNotice())
  private let fingers = Group(
    translate("Fingers"), translate("A finger can log you in, and release your keys and secrets."))
  private let others = Group(translate("Other Ways In"), translate("Your password still logs you in."))
  private let session = Group(translate("After Logging In"))

  init(in window: TabbedWindow) { self.window = window }

  func load() async throws {
    let status = try await Biod().call(GetStatus(user: nil))
    let hasReader = !status.readers.isEmpty
    fingers.show(
      obstacle(status) + status.fingers.map { row(for: $0, status) } + (hasReader ? [adding(status)] : []))
    others.show([passcodeRow(status)])
    session.show([.keyring(status, over: window)])
    list.show(
      (hasReader ? [] : [noReader]) + (hasReader || !status.fingers.isEmpty ? [fingers] : []) + [
        others, session,
      ])
  }

  /// A status page would scroll by itself, inside this one.
  private static func noReaderNotice() -> Widget {
    let icon = AppIcon(side: 96).styled("dim-label")
    icon.show(Icon.finger)
    let heading = Label(translate("No Fingerprint Reader"), width: 24, centred: true).styled("title-2")
    let advice = translate("Plug one in, or look on the System page for why it is not found.")
    return .column(spacing: 12, [icon, heading, Label(advice, width: 30, centred: true)])
  }

  private func row(for finger: Finger, _ status: Status) -> Row {
    let readers = status.readers.filter { $0.fingers.contains(finger) }.map(\.name.printable)
    let delete = Row.Action(
      translate("Delete"), icon: Icon.delete, name: translate("Delete: \(finger.title)")
    ) { [window] in
      await LoginSheets.over(window)?.delete(finger)
    }
    return Row(
      finger.title.translated(),
      readers.isEmpty ? translate("Its reader is not connected") : readers.abridged,
      icon: Icon.finger, actions: [delete])
  }

  private func adding(_ status: Status) -> Row {
    let add = Row.Action(translate("Add Finger…")) { [window] in await LoginSheets.over(window)?.enrol() }
    let test = Row.Action(translate("Try It…")) { [window] in await LoginSheets.over(window)?.test() }
    guard !status.fingers.isEmpty else { return Row(translate("No finger is enrolled"), actions: [add]) }
    return Row(
      translate("A second finger helps when one is hurt"),
      actions: status.fingerObstacle == nil ? [test, add] : [add])
  }

  private func obstacle(_ status: Status) -> [Row] {
    guard let obstacle = status.fingerObstacle, !status.fingers.isEmpty, !status.readers.isEmpty else {
      return []
    }
    let unlock = Row.Action(translate("Unlock…")) { [window] in await LoginSheets.over(window)?.unlock() }
    return [
      Row(
        status.lockedOut ? translate("Fingers are locked") : translate("No finger can be used now"),
        obstacle.translated(),
        icon: Icon.warning, iconStyle: "warning", actions: status.lockedOut ? [unlock] : [])
    ]
  }

  private func passcodeRow(_ status: Status) -> Row {
    let set = Row.Action(status.passcode ? translate("Change…") : translate("Set Passcode…")) { [window] in
      await LoginSheets.over(window)?.setPasscode()
    }
    let remove = Row.Action(translate("Remove Passcode"), icon: Icon.delete) { [window] in
      await LoginSheets.over(window)?.removePasscode()
    }
    let obstacle = status.passcode ? status.passcodeObstacle?.translated() : nil
    return Row(
      translate("Passcode"), obstacle ?? translate("Six digits, for when a finger will not do"),
      icon: "input-dialpad-symbolic",
      actions: status.passcode ? [set, remove] : [set])
  }
}
