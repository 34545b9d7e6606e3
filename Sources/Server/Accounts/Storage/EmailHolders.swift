import BiodAuthCore

// An email that an account has never proved, when someone else proves it.
extension Records {
  /// The account that has this email, unless it gives way to any proof with no question asked: one that has not
  /// verified the email, and signs in by a provider, and so loses no way in.
  func firmHolder(of mailbox: Mailbox) throws -> Account? {
    try account(by: .email(mailbox)).flatMap { $0.user.verified || $0.user.providers.isEmpty ? $0 : nil }
  }

  /// Frees an email for someone who has proved it, or refuses if an account has verified it.
  func takeEmail(_ mailbox: Mailbox) throws {
    guard let holder = try account(by: .email(mailbox)) else { return }
    guard !holder.user.verified else { throw Problem.emailTaken }
    try releaseEmail(of: holder)
  }

  /// Takes an email that it never proved from an account, for someone who has. The password goes with it, since it
  /// signs in only with an email. The account keeps its id and all else.
  func releaseEmail(of account: Account) throws {
    var account = account
    (account.user.email, account.credentials.passwordHash) = (nil, nil)
    account.credentials.epoch += 1
    try save(&account)
    // With no detail, which would tell its holder the other person's address.
    try log.record(.emailReleased, user: account.id, detail: "")
  }
}
