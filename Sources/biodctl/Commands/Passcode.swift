import BiodProtocol
import Posix

extension Command {
  static let passcodeSet = Command(
    name: "passcode set", summary: "Choose six digits to use when a finger will not do",
    details: "It takes your password first, except from root.",
    examples: ["biodctl passcode set", #"printf '%s\n' "$password" "$passcode" | biodctl passcode set"#]
  ) { run in
    let password = try run.passwordForChange(run.call(GetStatus(user: run.user)))
    try run.call(SetPasscode(user: run.user, password: password, passcode: run.newPasscode().digits))
    try run.finish(["passcode": true], ["Passcode set."])
  }

  static let passcodeRemove = Command(
    name: "passcode remove", summary: "Remove the passcode",
    details: "It takes your password, except from root.",
    examples: ["biodctl passcode remove"]
  ) { run in
    let password = try run.passwordForChange(run.call(GetStatus(user: run.user)))
    try run.call(SetPasscode(user: run.user, password: password, passcode: nil))
    try run.finish(["passcode": false], ["Passcode removed."])
  }
}

extension Invocation {
  /// At a terminal it is typed twice, and a mistake gets two more tries.
  fileprivate func newPasscode() throws -> Passcode {
    func ask() throws -> Passcode {
      let passcode = try Passcode(requireSecret("New passcode").trimmed)
      guard try !isInteractive || requireSecret("Repeat it").trimmed == passcode.digits else {
        throw Refusal(.weakPasscode, "Passcodes do not match")
      }
      return passcode
    }
    for _ in 1...2 where isInteractive {
      do { return try ask() } catch let refusal as Refusal where refusal.kind == .weakPasscode {
        Descriptor.errors.show("\(refusal)\n")
      }
    }
    return try ask()
  }
}
