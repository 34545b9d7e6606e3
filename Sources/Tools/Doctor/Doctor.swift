import BiodPosix
import BiodProtocol

/// Why a finger does not work, for `biodctl doctor` and the settings window.
package enum Doctor {
  /// `ask` gets the daemon's status, which is nil if it does not answer.
  package static func examine(_ ask: () throws -> Status) throws -> (findings: [Finding], status: Status?) {
    var (findings, status) = ([Finding](), Status?.none)
    do { status = try ask() } catch let refusal as Refusal where refusal.kind == .unavailable {
      findings.append(
        Finding(
          subject: "daemon", message: refusal.phrase, remedy: Phrase(forTerminal: "See: journalctl -u biod"),
          mend: .restart))
    }
    return (findings + rivals() + (status.map(self.findings) ?? []) + PAMStacks().findings(), status)
  }

  private static func findings(in status: Status) -> [Finding] {
    let restart = Phrase(forTerminal: "Then run: sudo systemctl restart biod")
    return status.problems.map {
      Finding(subject: "daemon", message: Phrase(verbatim: $0), remedy: restart, mend: .restart)
    }
      + status.findings + ReaderFindings(status: status).all + [fingers(status)]
  }

  private static func rivals() -> [Finding] {
    let pids = ((try? Files.list("/proc")) ?? []).compactMap { Int32($0) }
    return pids.filter { OtherProcess(pid: $0)?.program == "fprintd" }.prefix(1).map {
      Finding(
        subject: "fprintd", message: Phrase("fprintd is running (pid \($0)), and may hold the reader"),
        remedy: Phrase("Run: \("sudo systemctl mask --now fprintd")"))
    }
  }

  private static func fingers(_ status: Status) -> Finding {
    guard !status.fingers.isEmpty else {
      return Finding(
        subject: "fingers", message: Phrase("\(status.user) has no finger enrolled"),
        remedy: Phrase(forTerminal: "Run: biodctl enroll"), mend: .enroll)
    }
    if status.lockedOut {
      return Finding(
        subject: "lockout", message: Phrase("\(status.user) is locked out after five wrong fingers"),
        remedy: Phrase(forTerminal: "Run: biodctl unlock"), mend: .unlock)
    }
    let names = Phrase(forTerminal: ": " + status.fingers.map(\.rawValue).joined(separator: ", "))
    guard let obstacle = status.fingerObstacle else {
      // Translators: "Fingers are enrolled". In a window {0} is empty.
      return Finding(subject: "fingers", message: Phrase("Enrolled\(names)"))
    }
    // Translators: of fingers. In a window {0} is empty.
    let message = Phrase("Enrolled\(names), but not usable now")
    // The daemon's own sentence for this sends people here.
    guard status.fingerError == .readerUnavailable else {
      return Finding(subject: "fingers", message: message, remedy: obstacle)
    }
    if status.readers.contains(where: { !$0.fingers.isEmpty }) {
      return Finding(subject: "fingers", message: message, remedy: Phrase("Open the lid."))
    }
    return Finding(
      subject: "fingers", message: message,
      remedy: Phrase("Plug in the reader that they were enrolled on.").advising(
        "With another reader, run: biodctl enroll"),
      mend: status.readers.isEmpty ? nil : .enroll)
  }
}
