import BiodConsole
import BiodDaemonConsole
import BiodProtocol

extension Command {
  static let verify = Command(
    name: "verify", syntax: "[--with METHOD] [--reason TEXT]",
    summary: "Check that it is you, as a login would",
    details: Invocation.withHelp, examples: ["biodctl verify", "biodctl verify --with passcode"],
    valued: ["with", "reason"]
  ) { run in
    let verified = try run.withProof(to: "confirm that it is you") {
      try run.call(Verify(user: run.user, proof: $0, reason: run.options["reason"]))
    }
    try run.finish(verified, ["Verified \(verified.user) by \(verified.method)."])
  }

  static let unlock = Command(
    name: "unlock", syntax: "[--with passcode|password]", summary: "End a lockout, by passcode or password",
    examples: ["biodctl unlock"], valued: ["with"]
  ) { run in
    _ = try run.withProof(to: "end the lockout", byFinger: false) {
      try run.call(Unlock(user: run.user, proof: $0))
    }
    try run.finish(["lockedOut": false], ["Unlocked."])
  }
}
