import BiodAccount
import BiodConsole
import BiodPosix

// `biodctl account` becomes this program, so that no other command pays for loading HTTP and TLS.
let program = Program(
  name: "biodctl account",
  commands: [
    .register, .login, .whoami, .token, .logout, .deviceEnable, .deviceDisable, .deviceList, .deviceRevoke,
    .passkeyList, .passkeyRevoke, .sessionList, .sessionRevoke, .open, .verify, .passwordChange,
    .passwordReset, .passwordRemove, .twoStep,
    .nameChange, .emailChange, .connect, .disconnect, .delete,
  ],
  common: ["server": "URL"],
  epilogue: """
    Examples:
      biodctl account register --server https://accounts.example.org
      biodctl account login        with one touch, once the device is enabled
      biodctl account whoami

    The server and the email are remembered. When standard input is not a terminal, each password or passcode
    is one line of it. Exit status: 0 done, 1 refused or not found, 2 bad usage, 3 daemon or network unavailable.
    """)

program.reportingFailure {
  try ThisProcess.keepSecrets()
  ThisProcess.surviveFailedWrites()
  do { try program.run(ThisProcess.arguments()) } catch let problem as Problem {
    let like: [Problem.Kind: Refusal.Kind] = [
      .invalidRequest: .invalidInput, .offline: .unavailable, .unavailable: .unavailable,
    ]
    throw Failure(problem: problem.kind.rawValue, problem.description, like: like[problem.kind] ?? .denied)
  }
}
