import BiodConsole
import BiodDaemonConsole
import BiodDoctor
import BiodPosix
import BiodProtocol

extension Command {
  static let doctor = Command(
    name: "doctor", summary: "Say why a finger does not work, and how to fix it",
    details:
      "It exits with 0 if it finds nothing wrong, and otherwise with 1; or 3 if the daemon does not answer.",
    examples: ["biodctl doctor"]
  ) { run in
    // Whoever runs this through sudo is asking about their own finger.
    let (findings, status) = try Doctor.examine {
      try run.call(GetStatus(user: run.user ?? Invocation.userBehindRoot))
    }
    try run.finish(
      findings,
      findings.flatMap {
        [($0.remedy == nil ? "ok   " : "FIX  ") + $0.message.description]
          + [$0.remedy].compactMap { $0.map { "     \($0)" } }
      })
    if findings.contains(where: { $0.remedy != nil }) { ThisProcess.exit(status == nil ? 3 : 1) }
  }
}
