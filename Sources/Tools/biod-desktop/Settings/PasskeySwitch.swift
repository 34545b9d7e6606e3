import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix

/// Turns the virtual security key on and off.
@Loop struct PasskeySwitch {
  private static let explanation =
    "biod appears to browsers and ssh as a USB security key. "
    + "If you have a real one too, plug it in before Firefox asks for it."

  let window: PreferencesWindow

  func row(isOn: Bool, on page: some Page) -> Row {
    let toggle = Row.Action(isOn ? "Turn Off" : "Turn On") {
      do { try await set(!isOn) } catch { window.toast("\(error)".printable) }
      await page.refresh()
    }
    return Row(isOn ? "Passkeys are on" : "Passkeys are off", Self.explanation, actions: [toggle])
  }

  /// For the first enrolment.
  func offer() async {
    let sheet = Sheet("Use your finger for passkeys?", Self.explanation, verb: "Turn On", over: window)
    _ = await sheet.run { _ in try await set(true) }
  }

  private func set(_ isOn: Bool) async throws {
    _ = try await Biod().call(SetPasskeyDevice(user: nil, enabled: isOn))
    window.toast(isOn ? "Passkeys turned on" : "Passkeys turned off. Any that you have are kept.")
  }
}
