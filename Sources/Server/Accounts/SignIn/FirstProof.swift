import BiodAuthCore

/// Someone has shown, by a link or a provider, that a mailbox is theirs, and the account that has it never did. They
/// may have made that account, or a stranger may have, by mistake or to lie in wait. Only they can say.
struct FirstProof {
  enum Means: String {
    case link = "a mailed link"
    case reset = "a reset"
    case provider = "a provider"
  }

  let means: Means
  /// Nil if they have not been asked.
  let madeAccount: Bool?
  let admission: Admission
  let providers: [ProviderRule]

  /// Returns the account if it is theirs, with no earlier way into it, and nil if its email is now free for them.
  /// A refusal of the answer is not `Recorded`, so the link or the code is left to answer again with.
  func settle(with holder: Account, _ records: Records) throws -> Account? {
    guard let madeAccount else { throw Problem.question(about: holder.user) }
    guard madeAccount else {
      if let mailbox = holder.mailbox { try admission.requireAllowed(mailbox, records) }
      try records.releaseEmail(of: holder)
      return nil
    }
    if let provider = guardingProvider(of: holder) {
      throw Problem(
        .conflict,
        "That account signs in with \(provider). If it is yours, sign in there, and then confirm your email. "
          + "If not, say that you did not make it.")
    }
    var account = holder
    account.user.verified = true
    try account.removeEveryWayIn(records)
    account.credentials.historyStart = try records.log.lastID()
    try records.saveCredentials(of: account)
    try records.audit(.accountCleared, account.id, "the email was first proved by \(means.rawValue)")
    try records.audit(.emailVerified, account.id)
    return account
  }

  /// The name of a provider that the mailbox alone must not get round.
  private func guardingProvider(of account: Account) -> String? {
    ProviderTie(of: account, under: providers)?.providerName
      ?? providers.inPlaceOfLinks(for: account).first
      ?? (means == .provider ? account.credentials.maker?.identity.provider : nil)
  }
}

extension Problem {
  /// It tells nothing of the account but its age, since it may be a stranger's.
  package static func question(about user: User) -> Problem {
    let day = user.created.map { " on \($0.prefix(10))" } ?? ""
    return Problem(
      .answerRequired,
      """
      An account was made with this email\(day), and the email was never confirmed. If you made it, you keep it, \
      but its password, devices, passkeys, providers and sessions are removed; to keep those too, use the link in \
      its confirmation mail instead. If you did not, you get a new account. Did you make it?
      """)
  }
}
