import BiodAccounts
import BiodConsole
import BiodPosix

// The operator's commands for accounts.
extension Command {
  static let accountList = Command(
    name: "account list", summary: "List the accounts", examples: ["biod-server account list --json"]
  ) { run in try run.listAccounts { _ in true } }

  static let accountFind = Command(
    name: "account find", syntax: "TEXT", summary: "List the accounts whose name, email or id holds the text",
    details: "Letter case makes no difference.", examples: ["biod-server account find lovelace"],
    operands: 1...1
  ) { run in
    let text = run.options.operands[0].trimmed.lowercased()
    try run.listAccounts { account in
      [account.id, account.user?.email, account.user?.name].contains {
        $0?.lowercased().contains(text) == true
      }
    }
  }

  static let accountShow = Command(
    name: "account show", syntax: "EMAIL_OR_ID", summary: "Show an account, and its ways to sign in",
    examples: ["biod-server account show ada@example.com"], operands: 1...1
  ) { run in
    let accounts = try run.open().management
    let account = try accounts.details(of: accounts.findAccount(run.options.operands[0]))
    let user = account.user
    var rows: [(String, String?)] = [
      ("Id", user.id), ("Name", user.name),
      ("Email", user.email.map { $0 + (user.verified ? "" : " (unverified)") }),
      ("Made", user.created), ("Made by", account.madeBy), ("Last sign-in", user.lastSignIn),
      ("Locked", account.locked ? "yes" : "no"), ("Password", user.hasPassword ? "set" : "none"),
      ("Wait", account.passwordWait.map { "\($0) s, after wrong passwords; account unlock ends it" }),
      ("Two steps", user.twoStep.rawValue),
    ]
    rows += account.formerEmails.map { ("Earlier email", $0) }
    rows += user.providers.map { ("Provider", $0) }
    rows += account.devices.map { ("Device", "\($0.id)  \($0.added.prefix(10))  \($0.name)") }
    rows += account.passkeys.map { ("Passkey", "\($0.id)  \($0.added.prefix(10))  \($0.name)") }
    rows += account.sessions.map { ("Session", "\($0.id)  \($0.started.prefix(10))  \($0.method)") }
    try run.finish(account, rows.compactMap { label, value in value.map { label.padded(to: 15) + $0 } })
  }

  static let accountInvitations = Command(
    name: "account invitations", summary: "List the open invitations",
    examples: ["biod-server account invitations"]
  ) { run in
    let open = try run.open().invitations.list()
    try run.finish(open, open.map { "\($0.email.padded(to: 32))until \($0.expires)" })
  }

  static let accountRecover = Command(
    name: "account recover", syntax: "EMAIL_OR_ID NEW_EMAIL [--yes]",
    summary: "Give an account back to an owner who has lost its password and its email",
    details: """
      It keeps its id, is unlocked, and loses every session and way to sign in. NEW_EMAIL becomes its address, and is
      mailed a link to choose a password. Make sure first who is asking.
      """, examples: ["biod-server account recover old@example.com ada@example.org"], operands: 2...2,
    flags: ["yes"]
  ) { run in
    let (accounts, email) = (try run.open().management, run.options.operands[1].trimmed)
    let id = try accounts.findAccount(run.options.operands[0])
    try run.confirm("Give the account \(run.options.operands[0]) to whoever reads \(email)?")
    try accounts.recoverAccount(id, to: email)
    try run.finish(["recovered": id], ["Recovered \(id). A running server mails the link to \(email)."])
  }

  static let accountInvite = Command(
    name: "account invite", syntax: "EMAIL [--withdraw]",
    summary: "Let someone register, and mail them a link",
    details:
      "For seven days they can register by that link, or through a provider that vouches for the email.",
    examples: ["biod-server account invite ada@example.com"], operands: 1...1, flags: ["withdraw"]
  ) { run in
    let (invitations, email) = (try run.open().invitations, run.options.operands[0].trimmed)
    guard run.options.has("withdraw") else {
      try invitations.invite(email)
      return try run.finish(["invited": email], ["Invited \(email). A running server sends the mail."])
    }
    try invitations.withdraw(email)
    try run.finish(["withdrawn": email], ["Withdrew the invitation of \(email)."])
  }

  static let accountLock = changingAccount(
    "lock", "Stop an account from signing in, and end its sessions", done: "Locked"
  ) { try $1.lockAccount($2) }

  static let accountUnlock = changingAccount(
    "unlock", "Let an account sign in again, also after too many wrong passwords", done: "Unlocked"
  ) { try $1.unlockAccount($2) }

  static let accountDelete = changingAccount(
    "delete", "Delete an account for good, and erase the details of its audit entries", done: "Deleted",
    asks: true
  ) { run, accounts, id in
    try run.confirm("Delete the account \(run.options.operands[0]) for good?")
    try accounts.deleteAccount(id)
  }

  private static func changingAccount(
    _ verb: String, _ summary: String, done: String, asks: Bool = false,
    _ work: @escaping @Sendable (Invocation, AccountManagement, _ id: String) throws -> Void
  ) -> Command {
    Command(
      name: "account \(verb)", syntax: "EMAIL_OR_ID" + (asks ? " [--yes]" : ""), summary: summary,
      examples: ["biod-server account \(verb) ada@example.com"], operands: 1...1, flags: asks ? ["yes"] : []
    ) { run in
      let accounts = try run.open().management
      let id = try accounts.findAccount(run.options.operands[0], orDeleted: verb == "delete")
      try work(run, accounts, id)
      try run.finish(
        [done.lowercased(): id],
        [
          "\(done) \(run.options.operands[0].contains("@") ? "\(run.options.operands[0]), whose id is " : "")\(id)."
        ])
    }
  }
}

extension Invocation {
  fileprivate func listAccounts(where isMeant: (AccountSummary) -> Bool) throws {
    let accounts = try open().management
    try list { (account: AccountSummary) in
      let notes = [
        "made \(account.created.prefix(10))", account.user?.lastSignIn.map { "signed in \($0.prefix(10))" },
        account.locked ? "locked" : nil,
        account.user == nil ? "ALTERED" : account.user?.verified == false ? "unverified" : nil,
      ]
      return
        ("\(account.id)  \((account.user?.email ?? "-").padded(to: 32))\((account.user?.name ?? "").padded(to: 24))"
        + notes.compactMap { $0 }.joined(separator: ", ")).trimmed
    } pages: { (after: String?) in
      let page = try accounts.listAccounts(after: after)
      return (page.filter(isMeant), page.count == AccountManagement.pageSize ? page.last?.id : nil)
    }
  }
}
