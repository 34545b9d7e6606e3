import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  static let status = Command(
    name: "status", summary: "Show the readers, your fingers, and whether they are locked",
    examples: ["biodctl status", "sudo biodctl status --user alice --json"]
  ) { run in
    let status = try run.call(GetStatus(user: run.user))
    let readers = status.readers.map {
      "\($0.number): \($0.name)" + ($0.underShutLid ? " (under the shut lid)" : "")
    }
    let fingers = status.fingers.map(\.rawValue)
    let obstacles = [
      fingers.isEmpty ? nil : status.fingerObstacle, status.passcode ? status.passcodeObstacle : nil,
    ]
    func lines(_ findings: [Finding]) -> [String] {
      findings.flatMap { [$0.message, $0.remedy].compactMap { $0?.description } }
    }
    let rows: [(String, [String])] = [
      ("User", [status.user + (SystemUser.uid(named: status.user) == nil ? " (no such account)" : "")]),
      ("Readers", readers.isEmpty ? ["none (see biodctl doctor)"] : readers),
      ("Fingers", fingers.isEmpty ? ["none (add one with biodctl enroll)"] : fingers),
      (
        "Passcode",
        [!status.passcode ? "not set" : status.passcodeObstacle == nil ? "set" : "set, but not usable now"]
      ),
      ("Keyring", [status.keyring.effect]),
      ("Passkeys", [status.passkeyDevice ? "on" : "off (turn on with biodctl passkey enable)"]),
      ("Locked out", [status.lockedOut ? "yes (run biodctl unlock)" : "no"]),
      ("Master key", [status.masterKey == "tpm" ? "sealed by the TPM" : "in a private file"]),
      ("Backup", lines(status.findings.filter { $0.subject == "backup" })),
      (
        "Note",
        Set(obstacles.compactMap { $0?.description }).sorted() + status.problems
          + lines(status.findings.filter { $0.subject != "backup" })
      ),
    ]
    try run.finish(
      status,
      rows.flatMap { title, values in
        values.enumerated().map { ($0 == 0 ? title + ":" : "").padded(to: 12) + $1 }
      })
  }
}
