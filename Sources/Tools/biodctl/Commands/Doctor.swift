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
  static func of(_ status: Status) -> [Finding] {
    status.problems.map {
      Finding(subject: "daemon", message: $0, remedy: "Then run: sudo systemctl restart biod")
    }
      + status.findings + ReaderFindings(status: status).all + fingers(status)
  }

  static func rivals() -> [Finding] {
    let pids = ((try? Files.list("/proc")) ?? []).compactMap { Int32($0) }
    return pids.filter { OtherProcess(pid: $0)?.program == "fprintd" }.prefix(1).map {
      Finding(
        subject: "fprintd", message: "fprintd is running (pid \($0)), and may hold the reader",
        remedy: "Run: sudo systemctl mask --now fprintd")
    }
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
    let fault = remedy == nil ? "" : ", but not usable now"
    return [Finding(subject: "fingers", message: enrolled + fault, remedy: remedy)]
  }
}
