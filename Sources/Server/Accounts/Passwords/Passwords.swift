import BiodAuthCore

/// Signing in by password, and changing it.
package struct Passwords: Sendable {
  let store: AccountStore
  let access: SessionAccess
  let grants: Grants
  let devices: Devices
  let rules: PasswordRules

  package func signIn(_ form: PasswordSignIn, by requester: Requester) throws -> Grant {
    let mailbox = Mailbox(form.email)
    var requester = requester
    requester.knownClient = form.knownClient ?? requester.knownClient
    var device = ""
    let find: (Records) throws -> (Account?, Tally) = { records in
      let account = try mailbox.flatMap { try records.account(by: .email($0)) }
      let tally: Tally =
        KnownClient(of: account, records).map { .knownClient($0.name) }
        ?? .password(email: mailbox?.ascii ?? form.email)
      guard let proof = form.secondStep else { return (account, tally) }
      let owner = try devices.verifyProof(proof, records).account
      device = proof.device
      // Another account's device earns no tries of its own.
      return owner.id == account?.id ? (account, .secondStep(device: device)) : (nil, tally)
    }
    return try checkPassword(form.password, of: mailbox, by: requester, find) { records, account in
      guard device.isEmpty || account.devices.contains(where: { $0.id == device }) else {
        throw Problem.unknownDevice
      }
      if device.isEmpty { try account.requireOneStep(by: "password", records) }
      return try grants.startSession(
        account, by: device.isEmpty ? "password" : "password and device", device: device, records)
    }
  }

  /// Ends every session, and starts a new one. An account with no password gets one after a recent sign-in.
  package func changePassword(_ form: PasswordChange, by requester: Requester) throws -> Grant {
    let user = try access.user(of: requester)
    guard let mailbox = user.email.flatMap(Mailbox.init) else {
      throw Problem(.conflict, "Add an email to this account first.")
    }
    let hash = try rules.hashOfNew(form.password, confirmation: form.confirmation, of: user)
    let kept = form.keepDevice.map { isID($0) ? $0 : "" }
    func replacePassword(_ records: Records) throws -> Grant {
      var (session, account) = try access.signedIn(records, recently: !user.hasPassword)
      guard account.user.hasPassword == user.hasPassword else { throw Problem.signInRequired }
      try account.replacePassword(with: hash, keepingDevice: kept ?? session.device, records)
      let device = account.devices.first?.id ?? account.passkeys.first?.id ?? ""
      try records.audit(.passwordChanged, account.id, device: device)
      try account.notify(.passwordChanged, records)
      return try grants.startSession(account, by: "password", device: device, records)
    }
    guard user.hasPassword else { return try store.write(for: requester, replacePassword) }
    do {
      return try checkPassword(form.current ?? "", of: mailbox, by: requester) {
        (try $0.account(user.id), .currentPassword(account: user.id))
      } then: { records, _ in
        try replacePassword(records)
      }
    } catch Problem.invalidCredentials {
      throw Problem(.invalidFields, "Incorrect password", faults: [.init(.current, "Incorrect password")])
    }
  }

  /// Leaves the device key, and the mailed link to recover.
  package func removePassword(by requester: Requester) throws -> User {
    try access.write(for: requester, recently: true) { _, account, records in
      guard account.user.verified, !account.credentials.devices.isEmpty else {
        throw Problem(
          .conflict, "Verify your email and enable a device first, so that you can still sign in.")
      }
      account.credentials.passwordHash = nil
      try records.save(&account)
      try records.audit(.passwordRemoved, account.id)
      try account.notify(.passwordRemoved, records)
      return account.user
    }
  }

  package func setTwoStep(_ mode: TwoStep, by requester: Requester) throws -> User {
    try access.write(for: requester, recently: true) { _, account, records in
      guard mode != .required || account.user.verified else {
        throw Problem(
          .conflict, "Verify your email first: without the device, a mailed reset is the only way back.")
      }
      account.user.twoStep = mode
      try records.save(&account)
      guard account.user.twoStep == mode else {
        throw Problem(
          .conflict, "Two steps take a password and an enabled device. Add the missing one first.")
      }
      try records.audit(.twoStepChanged, account.id, mode.rawValue)
      try account.notify(.twoStepChanged, records)
      return account.user
    }
  }

  /// Counts the attempt durably before the hash, so that neither a crash nor a race gives a free guess.
  /// `then` runs in a transaction in which the password is still the account's.
  private func checkPassword<Result>(
    _ password: String, of mailbox: Mailbox?, by requester: Requester,
    _ find: (Records) throws -> (Account?, Tally),
    then: (Records, Account) throws -> Result
  ) throws -> Result {
    let email = { mailbox?.forAudit(of: $0) ?? "not an address" }
    // The turn comes first, so that those who merely queue are not counted as failures meanwhile.
    let (known, tally, isRight) = try rules.hasher.with { turn in
      let (account, tally) = try store.write(for: requester) { records in
        let (account, tally) = try find(records)
        if let seconds = try records.count(tally) {
          throw try records.refusing(
            .tooManyAttempts("failed attempts", seconds: seconds), as: .lockedOut, account?.id,
            device: tally.device, email(account?.id))
        }
        return (account, tally)
      }
      do { return (account, tally, try turn.matches(password, account?.credentials.passwordHash)) } catch {
        try store.write(for: requester) { try $0.takeBack(tally) }  // A failure of ours is no guess.
        throw error
      }
    }
    return try store.write(for: requester) { records in
      guard let known, isRight, let account = try records.account(known.id),
        account.credentials.passwordHash == known.credentials.passwordHash
      else {
        try records.audit(
          known == nil ? .accountNotFound : .wrongPassword, known?.id, device: tally.device,
          known == nil ? email(nil) : "")
        throw Recorded(problem: .invalidCredentials)
      }
      try records.forgive(tally)
      return try then(records, account)
    }
  }
}
