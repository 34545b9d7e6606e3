import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  static let doctor = Command(
    name: "doctor", summary: "Say why a finger does not work, and how to fix it",
    details:
      "It exits with 0 if it finds nothing wrong, and otherwise with 1; or 3 if the daemon does not answer.",
    examples: ["biodctl doctor"]
  ) { run in
    var findings: [Finding] = []
    var status: Status?
    // Whoever runs this through sudo is asking about their own finger.
    let user = run.user ?? Invocation.userBehindRoot
    do { status = try run.call(GetStatus(user: user)) } catch let refusal as Refusal
      where refusal.kind == .unavailable
    {
      findings.append(
        Finding(subject: "daemon", message: refusal.description, remedy: "See: journalctl -u biod"))
    }
    findings += Diagnosis.rivals() + (status.map(Diagnosis.of) ?? []) + PAMStacks().findings()
    try run.finish(
      findings,
      findings.flatMap {
        [($0.remedy == nil ? "ok   " : "FIX  ") + $0.message]
          + [$0.remedy].compactMap { $0.map { "     " + $0 } }
      })
    if findings.contains(where: { $0.remedy != nil }) { ThisProcess.exit(status == nil ? 3 : 1) }
  }
}

private enum Diagnosis {
  /// Makers of fingerprint readers and little else: AuthenTec, UPEK, Validity, Egis, Goodix, FocalTech, Next, FPC.
  private static let vendors = ["08ff", "147e", "138a", "1c7a", "27c6", "2808", "298d", "10a5"]

  static func of(_ status: Status) -> [Finding] {
    status.problems.map {
      Finding(subject: "daemon", message: $0, remedy: "Then run: sudo systemctl restart biod")
    }
      + status.findings + readers(status) + fingers(status)
  }

  static func rivals() -> [Finding] {
    let pids = ((try? Files.list("/proc")) ?? []).compactMap { Int32($0) }
    return pids.filter { OtherProcess(pid: $0)?.program == "fprintd" }.prefix(1).map {
      Finding(
        subject: "fprintd", message: "fprintd is running (pid \($0)), and may hold the reader",
        remedy: "Run: sudo systemctl mask --now fprintd")
    }
  }

  private static func readers(_ status: Status) -> [Finding] {
    let working = status.readers.map { reader in
      guard reader.underShutLid else {
        return Finding(subject: "reader", message: "Reader \(reader.number): \(reader.name)")
      }
      return Finding(
        subject: "lid", message: "\(reader.name) is under the shut lid",
        remedy:
          "Open the lid. If the reader is external, add to /etc/biod.conf: external-readers = \(reader.driver)"
      )
    }
    let unsupported = USBDevice.all().filter { device in
      looksLikeReader(device) && !status.readers.contains { $0.usb == device.id }
    }
    .map {
      Finding(
        subject: "reader", message: "libfprint does not support the reader \($0.id) \($0.product)".trimmed,
        remedy:
          "Look for \($0.id) at https://fprint.freedesktop.org/supported-devices.html; a newer libfprint may have it."
      )
    }
    guard working.isEmpty, unsupported.isEmpty else { return working + unsupported }
    let remedy =
      "Plug one in, or enable it in the firmware's settings. A passcode needs none: biodctl passcode set"
    return [Finding(subject: "reader", message: "No reader was found", remedy: remedy)]
  }

  /// Synaptics and Elan make touchpads too, but number their readers 06cb:00xx and 04f3:0cxx.
  private static func looksLikeReader(_ device: USBDevice) -> Bool {
    (vendors + ["06cb:00", "04f3:0c"]).contains(where: device.id.hasPrefix)
      || device.product.lowercased().contains("finger")
  }

  private static func fingers(_ status: Status) -> [Finding] {
    guard !status.fingers.isEmpty else {
      return [
        Finding(
          subject: "fingers", message: "\(status.user) has no finger enrolled", remedy: "Run: biodctl enroll")
      ]
    }
    if status.lockedOut {
      return [
        Finding(
          subject: "lockout", message: "\(status.user) is locked out after five wrong fingers",
          remedy: "Run: biodctl unlock")
      ]
    }
    let enrolled = "Enrolled: " + status.fingers.map(\.rawValue).joined(separator: ", ")
    // The daemon's own sentence for this sends people here.
    let reachReader =
      status.readers.contains { !$0.fingers.isEmpty }
      ? "Open the lid."
      : "Plug in the reader that they were enrolled on. With another reader, run: biodctl enroll"
    let remedy = status.fingerError == .readerUnavailable ? reachReader : status.fingerObstacle
    return [Finding(subject: "fingers", message: enrolled, remedy: remedy)]
  }
}
