import BiodConsole
import BiodDaemonConsole
import BiodProtocol

extension Command {
  static let passcodeSet = Command(
    name: "passcode set", summary: "Choose six digits to use when a finger will not do",
    details: "It takes your password first, except from root.",
    examples: ["biodctl passcode set", #"printf '%s\n' "$password" "$passcode" | biodctl passcode set"#]
  ) { run in
    try run.setPasscode()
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
