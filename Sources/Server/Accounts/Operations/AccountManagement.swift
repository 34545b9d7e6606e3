import BiodAuthCore
import BiodPosix
import BiodSQL

/// An account as the operator sees it.
package struct AccountSummary: Encodable, Sendable {
  package let id: String
  package let created: String
  package let locked: Bool
  /// Nil if the record was altered.
  package let user: User?
}

/// One account in full, but for its secrets.
package struct AccountDetails: Encodable {
  package let user: User
  package let locked: Bool
  package let devices: [Device]
  package let passkeys: [Passkey]
  package let sessions: [SessionInfo]
  /// The provider that made it.
  package let madeBy: String?
  /// The addresses from which a change of email can still be undone.
  package let formerEmails: [String]
  /// In seconds: how long a new browser or app must wait, after wrong passwords.
  package let passwordWait: Int?
}

extension Problem {
  fileprivate static let noSuchAccount = Problem(
    .notFound, "No account has that email or id. See: biod-server account find TEXT")
}

/// What the operator does to accounts. It works beside running servers.
package struct AccountManagement: Sendable {
  package static let pageSize: Int = 500

  let store: AccountStore
  let lifetimes: SessionLifetimes

  /// In order of id.
  package func listAccounts(after: String?) throws -> [AccountSummary] {
    try store.read(for: .server) { records in
      let sql = "SELECT id, created, locked FROM account WHERE id > ? ORDER BY id LIMIT \(Self.pageSize)"
      return try records.database.query(sql, [.text(after ?? "")]) {
        ($0.text(0), $0.time(1), $0.integer(2) != 0)
      }
      .map { id, created, locked in
        var user: User?
        do { user = try records.user(id) } catch is Vault.Altered {}
        return AccountSummary(id: id, created: created.universal, locked: locked, user: user)
      }
    }
  }

  /// The id of the account with this email or id. It opens no record, so it finds a damaged account too. With
  /// `orDeleted`, it also finds one that was deleted under format 2, and whose audit details can still be read.
  package func findAccount(_ name: String, orDeleted: Bool = false) throws -> String {
    let id = try store.read(for: .server) { records in
      if let mailbox = Mailbox(name) { return try records.accountID(by: .email(mailbox)) }
      let id = name.trimmed.lowercased()
      if orDeleted, isID(id), try records.auditKey(of: id) != nil { return id }
      return try records.hasAccount(id) ? id : nil
    }
    guard let id else { throw Problem.noSuchAccount }
    return id
  }

  package func lockAccount(_ id: String) throws {
    try store.write(for: .server) { try $0.lock(id, because: "by the operator") }
  }

  /// It also ends a wait after too many wrong passwords.
  package func unlockAccount(_ id: String) throws {
    try store.write(for: .server) { records in
      let account: Account?
      do { account = try records.account(id) } catch is Vault.Altered {
        throw Problem(
          .conflict,
          "This account's record is still altered. Restore it from a backup, or delete the account.")
      }
      if var account {
        try records.forgiveWrongPasswords(of: account)
        account.credentials.unlocks = (account.credentials.unlocks ?? 0) + 1
        try records.saveCredentials(of: account)
      }
      try records.database.run("UPDATE account SET locked = 0 WHERE id = ?", [.text(id)])
      try records.audit(.unlocked, id, "by the operator")
    }
  }

  /// Hands an account to whoever has `email`: every way in is removed, and a link to reset the password is mailed.
  package func recoverAccount(_ id: String, to email: String) throws {
    let mailbox = try Mailbox(new: email)
    try store.write(for: .server) { records in
      guard var account = try records.account(id) else { throw Problem.noSuchAccount }
      if mailbox != account.mailbox {
        try records.takeEmail(mailbox)
        try account.notify(.emailChanged, records)
      }
      try records.audit(
        .accountRecovered, id, "\(account.user.email ?? "none") to \(mailbox.text), by the operator")
      (account.user.email, account.user.verified) = (mailbox.text, true)
      try account.removeEveryWayIn(records)
      try records.database.run("UPDATE account SET locked = 0 WHERE id = ?", [.text(id)])
      try account.mailLink(.reset, to: mailbox, records)
    }
  }

  package func details(of id: String) throws -> AccountDetails {
    try store.read(for: .server) { records in
      guard let account = try records.account(id) else { throw Problem.noSuchAccount }
      return AccountDetails(
        user: account.user, locked: account.isLocked, devices: account.devices, passkeys: account.passkeys,
        sessions: try lifetimes.sessions(of: id, current: nil, records),
        madeBy: account.credentials.maker?.identity.provider,
        formerEmails: account.undoableEmailChanges(at: records.now).map(\.oldEmail),
        passwordWait: try account.mailbox.flatMap { try records.wait(for: .password(email: $0.ascii)) })
    }
  }

  package func deleteAccount(_ id: String) throws {
    try store.write(for: .server) { try $0.delete(id, because: "by the operator") }
    store.dropHistory()
  }
}
