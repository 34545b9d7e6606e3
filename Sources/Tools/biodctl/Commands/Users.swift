import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  static let forget = Command(
    name: "forget", syntax: "[NAME] [--from ACCOUNT] [--yes]",
    summary: "Remove all of a user's fingers, passcode, keys, passkeys and secrets",
    details: """
      Root may give the user's NAME, even after the account has gone, and removes what past accounts of that name
      have left too; or only what the past ACCOUNT has left, which is UID:NAME. For yourself it takes your password
      and, on a terminal, asks first unless you say --yes. The user's prints in fprintd's folder go
      too. The audit log keeps their entries.
      """,
    examples: ["biodctl forget", "sudo biodctl forget --user alice"], operands: 0...1, flags: ["yes"],
    valued: ["from"]
  ) { run in
    let user = run.options.operands.first ?? run.user
    let status = try run.call(GetStatus(user: user))
    let from = run.options["from"]
    if user == nil, from == nil, run.isInteractive {
      try run.confirm("Remove every finger, key, passkey and secret of \(status.user) for good?")
    }
    let deleted = try run.call(Forget(user: user, password: run.passwordForChange(status), from: from))
    try run.finish(
      deleted,
      [deleted.found ? "Forgot \(from ?? status.user)." : "Nothing was stored for \(status.user)."]
        + deleted.advice)
  }

  static let retire = Command(
    name: "retire", syntax: "NAME", summary: "Revoke a deleted user's ways in, and keep their keys",
    details: """
      For root, and userdel runs it. The user's fingers, passcode and kept password are removed. Their keys, passkeys
      and secrets stay where no account reaches them, until you reassign or forget them.
      """,
    examples: ["sudo biodctl retire alice"], operands: 1...1
  ) { run in
    let user = run.options.operands[0]
    let deleted = try run.call(Retire(user: user))
    let kept = [
      "biod has kept the keys, passkeys and secrets of \(user).",
      "To hand them on: sudo biodctl reassign NAME. To destroy them: sudo biodctl forget \(user)",
    ]
    try run.finish(deleted, (deleted.keptItems == true ? kept : []) + deleted.advice)
  }

  static let reassign = Command(
    name: "reassign", syntax: "NAME [--from ACCOUNT] [--yes]",
    summary: "Give a user what was stored under their old uid or name",
    details: """
      For root, after usermod -u or -l, or userdel. If both name and uid changed, or several past accounts fit,
      ACCOUNT is the old one, as UID:NAME. After usermod, fingers or a passcode that the user has set since are
      replaced by the old ones. It asks before it replaces anything, unless you say --yes.
      """,
    examples: ["sudo biodctl reassign alice", "sudo biodctl reassign alice --from 1000:alicia"],
    operands: 0...1,
    flags: ["yes"], valued: ["from"]
  ) { run in
    guard let user = run.options.operands.first ?? run.user else {
      throw Refusal(.invalidInput, "Name the user: sudo biodctl reassign NAME")
    }
    let moved = try run.invalidating {
      try run.call(Reassign(user: user, from: run.options["from"], invalidate: $0))
    }
    try run.finish(moved, ["All that was stored for \(moved.from) is now \(user)'s."])
  }
}
