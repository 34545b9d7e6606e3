import BiodAuthCore

// Signing in by password, and changing it.
extension Accounts {
  package func signIn(_ form: PasswordSignIn, by requester: Requester) throws -> Grant {
    let mailbox = Mailbox(form.email)
    var requester = requester
    requester.knownClient = form.knownClient ?? requester.knownClient
    var device = ""
    let find: (Records) throws -> (Account?, Tally) = { [self] records in
      let account = try mailbox.flatMap { try records.account(by: .email($0)) }
      let tally: Tally =
        KnownClient(of: account, records).map { .knownClient($0.name) }
        ?? .password(email: mailbox?.ascii ?? form.email)
      guard let proof = form.secondStep else { return (account, tally) }
      let owner = try verify(proof, records).account
      device = proof.device
      // Another account's device earns no tries of its own.
      return owner.id == account?.id
        ? (account, .secondStep(device: device)) : (nil, tally)
    }
    return try check(form.password, of: mailbox, by: requester, find) {
      records, account in
      guard device.isEmpty || account.devices.contains(where: { $0.id == device }) else {
        throw Problem.unknownDevice
      }
      if device.isEmpty { try requireOneStep(account, by: "password", records) }
      return try startSession(
        account, by: device.isEmpty ? "password" : "password and device", device: device, records)
    }
  }

  /// Ends every session, and starts a new one. An account with no password gets one after a recent sign-in.
  package func changePassword(_ form: PasswordChange, by requester: Requester) throws -> Grant {
    let user = try user(requester)
    guard let mailbox = user.email.flatMap(Mailbox.init) else {
      throw Problem(.conflict, "Add an email to this account first.")
    }
    let hash = try hashOfNew(form.password, confirmation: form.confirmation, of: user)
    let kept = form.keepDevice.map { isID($0) ? $0 : "" }
    func change(_ records: Records) throws -> Grant {
      let (session, found) = try signedIn(records, recently: !user.hasPassword)
      var account = found
      guard account.user.hasPassword == user.hasPassword else { throw Problem.signInRequired }
      try replacePassword(of: &account, with: hash, keepingDevice: kept ?? session.device, records)
      let device = account.devices.first?.id ?? account.passkeys.first?.id ?? ""
      try records.audit(.passwordChanged, account.id, device: device)
      try notify(account, .passwordChanged, records)
      return try startSession(account, by: "password", device: device, records)
    }
    guard user.hasPassword else { return try store.write(for: requester, change) }
    do {
      return try check(form.current ?? "", of: mailbox, by: requester) {
        (try $0.account(user.id), .currentPassword(account: user.id))
      } then: { records, _ in
        try change(records)
      }
    } catch Problem.invalidCredentials {
      throw Problem(.invalidFields, "Incorrect password", faults: [.init(.current, "Incorrect password")])
    }
  }

  /// Leaves the device key, and the mailed link to recover.
  package func removePassword(by requester: Requester) throws -> User {
    try store.write(for: requester) { records in
      var account = try signedIn(records, recently: true).account
      guard account.user.verified, !account.credentials.devices.isEmpty else {
        throw Problem(
          .conflict, "Verify your email and enable a device first, so that you can still sign in.")
      }
      account.credentials.passwordHash = nil
      try records.save(&account)
      try records.audit(.passwordRemoved, account.id)
      try notify(account, .passwordRemoved, records)
      return account.user
    }
  }

  package func setTwoStep(_ mode: TwoStep, by requester: Requester) throws -> User {
    try store.write(for: requester) { records in
      var account = try signedIn(records, recently: true).account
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
      try notify(account, .twoStepChanged, records)
      return account.user
    }
  }

  func hashOfNew(_ password: String, confirmation: String?, of user: User) throws -> String {
    try requireAcceptable(password, confirmation: confirmation, of: user)
    return try hasher.hash(password)
  }

  package func requireAcceptable(_ password: String, confirmation: String? = nil, of user: User)
    throws(Problem)
  {
    try Problem.unless(
      noneOf: policy.passwords.faults(in: password.composedPassword, confirmation: confirmation))
    try requireUnguessable(password, knowing: [user.email ?? "", user.name])
  }

  /// Whoever had the old password is left no session, device, passkey or mailed link.
  func replacePassword(
    of account: inout Account, with hash: String?, keepingDevice kept: String = "", _ records: Records
  )
    throws
  {
    account.credentials.passwordHash = hash
    account.credentials.epoch += 1
    try revokeDevices(of: &account, records) { $0 != kept }
    try records.endSessions(of: account.id)
  }

  /// For an account that passes to whoever has its mailbox.
  func removeEveryWayIn(to account: inout Account, _ records: Records) throws {
    (account.credentials.identities, account.credentials.formerIdentities) = ([], nil)
    (account.credentials.maker, account.credentials.emailChanges) = (nil, nil)
    try replacePassword(of: &account, with: nil, records)
  }

  func requireOneStep(_ account: Account, by method: String, _ records: Records) throws {
    guard account.user.twoStep == .required else { return }
    let problem = Problem(
      .twoStepRequired,
      "This account signs in with its password and its device together, in the app. Without the device, reset the password."
    )
    throw try records.refusing(problem, as: .refused, account.id, "\(method) without the second step")
  }

  /// Counts the attempt durably before the hash, so that neither a crash nor a race gives a free guess.
  /// `then` runs in a transaction in which the password is still the account's.
  private func check<Result>(
    _ password: String, of mailbox: Mailbox?, by requester: Requester,
    _ find: (Records) throws -> (Account?, Tally),
    then: (Records, Account) throws -> Result
  ) throws -> Result {
    let email = { mailbox?.forAudit(of: $0) ?? "not an address" }
    // The turn comes first, so that those who merely queue are not counted as failures meanwhile.
    let (known, tally, isRight) = try hasher.with { turn in
      let (account, tally) = try store.write(for: requester) { records in
        let (account, tally) = try find(records)
        if let seconds = try records.count(tally) {
          throw try records.refusing(
            .tooManyAttempts("failed attempts", seconds: seconds), as: .lockedOut, account?.id,
            device: tally.device.isEmpty ? nil : tally.device, email(account?.id))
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
          known == nil ? .accountNotFound : .wrongPassword, known?.id,
          device: tally.device.isEmpty ? nil : tally.device,
          known == nil ? email(nil) : "")
        throw Recorded(problem: .invalidCredentials)
      }
      try records.forgive(tally)
      return try then(records, account)
    }
  }
}
