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
      have left too; or only what the past ACCOUNT has left, which is UID:NAME. For yourself it takes your password.
      On a terminal it asks first, unless you say --yes. The user's prints in fprintd's folder go too. The audit
      log, backups and the stores that a restore has kept aside stay as they are.
      """,
    examples: ["biodctl forget", "sudo biodctl forget --user alice"], operands: 0...1, flags: ["yes"],
    valued: ["from"]
  ) { run in
    let user = run.options.operands.first ?? run.user
    let status = try run.call(GetStatus(user: user))
    let from = run.options["from"]
    if run.isInteractive {
      let whose =
        from ?? status.user + (status.changesNeedPassword ? "" : ", and of any past account of that name,")
      try run.confirm("Remove every finger, key, passkey and secret of \(whose) for good?")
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
    let kept = (deleted.keptUnder ?? []).flatMap {
      [
        "biod has kept the keys, passkeys and secrets of \(user).",
        "To hand them on: sudo biodctl reassign NAME --from \($0)",
        "To destroy them: sudo biodctl forget \(user) --from \($0)",
      ]
    }
    // Under userdel there is no terminal, and most accounts have nothing stored.
    let nothing = run.isInteractive && !deleted.found ? ["Nothing was stored for \(user)."] : []
    try run.finish(deleted, kept + nothing + deleted.advice)
  }

  static let reassign = Command(
    name: "reassign", syntax: "NAME [--from ACCOUNT] [--keep-fingers] [--yes]",
    summary: "Give a user what was stored under their old uid or name",
    details: """
      For root, after usermod -u or -l, or userdel. If both name and uid changed, or several past accounts fit,
      ACCOUNT is the old one, as UID:NAME. After usermod, fingers or a passcode that the user has set since are
      replaced by the old ones. A deleted account's are left out, unless you say --keep-fingers, which is for one
      that left /etc/passwd by mistake. It asks before it replaces anything, unless you say --yes.
      """,
    examples: ["sudo biodctl reassign alice", "sudo biodctl reassign alice --from 1000:alicia"],
    operands: 0...1,
    flags: ["keep-fingers", "yes"], valued: ["from"]
  ) { run in
    guard let user = run.options.operands.first ?? run.user else {
      throw Refusal(.invalidInput, "Name the user: sudo biodctl reassign NAME")
    }
    let moved = try run.invalidating {
      try run.call(
        Reassign(
          user: user, from: run.options["from"], keepFingers: run.options.has("keep-fingers"), invalidate: $0)
      )
    }
    try run.finish(
      moved,
      [
        "The keys, passkeys and secrets of \(moved.from) are now \(user)'s. See: sudo biodctl status --user \(user)"
      ])
  }
}
