import BiodConsole
import BiodPosix
import BiodProtocol

extension Invocation {
  package func setPasscode() throws {
    let password = try passwordForChange(call(GetStatus(user: user)))
    try call(SetPasscode(user: user, password: password, passcode: newPasscode().digits))
  }

  /// At a terminal it is typed twice, and a mistake gets two more tries.
  private func newPasscode() throws -> Passcode {
    try withThreeTries(after: .weakPasscode) {
      let passcode = try Passcode(requireSecret("New passcode").trimmed)
      guard try !isInteractive || requireSecret("Repeat it").trimmed == passcode.digits else {
        throw Refusal(.weakPasscode, "Passcodes do not match")
      }
      return passcode
    }
  }
}
