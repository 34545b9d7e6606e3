import BiodAccounts
import BiodAuthCore
import Testing

struct AccountPropertyTests {
  @Test(
    .enabled(if: Engine.postgresURL != nil, "BIOD_TEST_POSTGRES is not set, so only SQLite is tested"),
    arguments: [Engine.postgres])
  func postgreSQLIsAmongTheEngines(engine: Engine) throws { #expect(try engine.newDatabase() != nil) }

  @Test(arguments: Engine.available) func validRegistrationsSucceedAndAreReadBack(engine: Engine) throws {
    let test = try TestAccounts(engine)
    var dice = Dice(seed: 11)
    for serial in 0..<100 {
      let form = dice.registration(serial)
      let user = try test.accounts.access.user(
        of: Requester(test.accounts.registrations.register(form, by: .anonymous)))
      #expect(user.email == form.email && user.name == form.name && user.hasPassword)
      #expect(try test.accounts.management.findAccount(form.email.uppercased()) == user.id)
    }
    #expect(try test.accounts.management.listAccounts(after: nil).count == 100)
  }

  @Test(arguments: Engine.available) func validCredentialsAlwaysSignInAndInvalidOnesNever(engine: Engine)
    throws
  {
    let test = try TestAccounts(engine)
    var dice = Dice(seed: 12)
    var previous = dice.password()
    for serial in 0..<100 {
      let form = dice.registration(serial)
      let (id, password) = (
        try test.accounts.registrations.register(form, by: .anonymous).user.id, try #require(form.password)
      )
      for wrong in [
        previous, dice.pick([String(password.dropLast()), password + " ", password.lowercased(), ""]),
      ] {
        #expect(throws: Problem.invalidCredentials) {
          try test.accounts.passwords.signIn(
            PasswordSignIn(email: form.email, password: wrong), by: .anonymous)
        }
      }
      #expect(throws: Problem.invalidCredentials) {
        try test.accounts.passwords.signIn(
          PasswordSignIn(email: "x" + form.email, password: password), by: .anonymous)
      }
      let typed = dice.pick([form.email, " \(form.email)\r\n", form.email.uppercased()])
      #expect(
        try test.accounts.passwords.signIn(PasswordSignIn(email: typed, password: password), by: .anonymous)
          .user.id
          == id)
      previous = password
    }
  }

  @Test(arguments: Engine.available) func invalidRegistrationsNameTheirFaultAndStoreNothing(engine: Engine)
    throws
  {
    let test = try TestAccounts(engine)
    var dice = Dice(seed: 13)
    func without(_ isMeant: @escaping (Character) -> Bool) -> (inout Registration) -> Void {
      {
        ($0.password, $0.confirmation) = ($0.password.map { String($0.map { isMeant($0) ? " " : $0 }) }, nil)
      }
    }
    let spoilers: [(String, (inout Registration) -> Void)] = [
      ("Please enter a valid email address", { $0.email.removeAll { $0 == "@" } }),
      ("Please enter a valid email address", { $0.email.removeLast(".example".count) }),
      ("Please enter a name", { $0.name = " \t" }),
      ("Name must be one line of visible text", { $0.name = "A\u{202e}" + $0.name }),
      ("Passwords do not match", { $0.confirmation?.append("x") }),
      (
        "Password must be at least 12 characters",
        { ($0.password, $0.confirmation) = ("Aa1!éééééée\u{301}", nil) }
      ),
      ("Password must contain an upper-case letter", without(\.isUppercase)),
      ("Password must contain a lower-case letter", without(\.isLowercase)),
      ("Password must contain a digit", without(\.isNumber)),
      ("Password must contain a symbol", without { !$0.isLetter && !$0.isNumber }),
    ]
    for serial in 0..<200 {
      var form = dice.registration(serial)
      let (fault, spoil) = dice.pick(spoilers)
      spoil(&form)
      let problem = #expect(throws: Problem.self) {
        try test.accounts.registrations.register(form, by: .anonymous)
      }
      #expect(problem?.faults.map(\.detail) == [fault])
    }
    #expect(
      try test.accounts.management.listAccounts(after: nil).isEmpty
        && test.accounts.outbox.lettersWaiting() == 0)
  }

  /// RFC 5322's addr-spec without its obsolete forms, on a host name with a dot.
  @Test func emailValidationAgreesWithTheGrammar() throws {
    let atom = #"[a-z0-9é!#$%&'*+/=?^_`{|}~-]+"#
    let quoted = #""(?:[ !#-\[\]-~é]|\\[ -~é])+""#
    let label = "[a-z0-9é](?:[a-z0-9é-]*[a-z0-9é])?"
    let grammar = try Regex(#"(?:\#(atom)(?:\.\#(atom))*|\#(quoted))@\#(label)(?:\.\#(label))+"#)
    var dice = Dice(seed: 14)
    var verdicts = [false: 0, true: 0]
    for _ in 0..<3000 {
      let quote = dice.pick(["", "", "\""])
      let local = quote + dice.word(of: "aaaabb1é..+'\"\\ @(,\n", 0...5) + quote
      let text =
        "\(local)@\(dice.word(of: "aaaabb1é-_", 0...4))\(dice.pick([".", ".", ".a.", ""]))\(dice.word(of: "abc-", 0...3))"
      let isValid = try grammar.wholeMatch(in: text.drop(while: \.isWhitespace)) != nil
      #expect((EmailAddress(text) != nil) == isValid, "\(text.debugDescription)")
      verdicts[isValid, default: 0] += 1
    }
    #expect(verdicts.values.allSatisfy { $0 >= 100 })
  }

  @Test(arguments: Engine.available) func aUsedSessionStaysAliveAndEndsFiveMinutesAfterItsLastUse(
    engine: Engine
  ) throws {
    let test = try TestAccounts(engine)
    var dice = Dice(seed: 15)
    for _ in 0..<100 {
      var grant = try test.newAccount()
      for _ in 0...dice.number(below: 5) {
        test.clock.advance(seconds: dice.pick([1, 9, 149, 150, 299]))
        if dice.number(below: 2) == 0 { try test.accounts.upkeep.keepUp() }
        grant = try test.accounts.grants.refresh(Refresh(grant), by: .anonymous)
        #expect(try test.accounts.access.user(of: Requester(grant)) == grant.user)
      }
      test.clock.advance(seconds: 300)
      #expect(throws: Problem.sessionExpired) { try test.accounts.sessions.checkToken(Requester(grant)) }
    }
  }

  @Test(arguments: Engine.available) func afterSigningOutNoTokenWorks(engine: Engine) throws {
    let test = try TestAccounts(engine)
    var dice = Dice(seed: 16)
    for _ in 0..<100 {
      var grants = [try test.newAccount()]
      for index in 0..<dice.number(below: 4) {
        grants.append(try test.accounts.grants.refresh(Refresh(grants[index]), by: .anonymous))
      }
      try test.accounts.sessions.signOut(Requester(dice.pick(grants.suffix(2))))
      for grant in grants.reversed() {
        #expect(throws: Problem.signInRequired) { try test.accounts.sessions.checkToken(Requester(grant)) }
        #expect(throws: Problem.signInRequired) {
          try test.accounts.grants.refresh(Refresh(grant), by: .anonymous)
        }
      }
    }
  }

  @Test(arguments: Engine.available) func anEmailIsLockedJustWhenFiveFailuresLieWithinFifteenMinutes(
    engine: Engine
  ) throws {
    let test = try TestAccounts(engine)
    var dice = Dice(seed: 17)
    var (failures, refusals) = ([Int64](), 0)
    for _ in 0..<300 {
      test.clock.advance(seconds: dice.pick([0, 1, 30, 60, 180, 300, 840]))
      let now = test.clock.now.seconds
      let recent = failures.filter { $0 > now - 900 }
      let problem = #expect(throws: Problem.self) {
        try test.accounts.passwords.signIn(
          PasswordSignIn(email: "ada@example.com", password: "wrong"), by: .anonymous)
      }
      #expect(problem?.retryAfter == (recent.count < 5 ? nil : Int(recent[0] + 900 - now)))
      if recent.count < 5 { failures.append(now) } else { refusals += 1 }
    }
    #expect(refusals > 20)
  }

  @Test(arguments: Engine.available) func theUpkeepPrunesOnlyOnceTheClockHasRunSteadilyForAnHour(
    engine: Engine
  ) throws {
    let test = try TestAccounts(engine)
    _ = try test.newAccount()
    for minutes in [59, 62] {
      test.clock.advance(seconds: 400 * 86400)
      for _ in 0..<minutes {
        try test.accounts.upkeep.keepUp()
        test.clock.advance(seconds: 60)
      }
      let types = try test.accounts.audit.events(matching: AuditQuery()).map(\.type)
      #expect(types.contains("account_created") == (minutes < 60))
    }
  }

  @Test func aUseThatIsNotYetWrittenOutlastsAReload() throws {
    let test = try TestAccounts(.sqlite)
    let grant = try test.newAccount()
    test.clock.advance(seconds: 100)
    _ = try test.accounts.sessions.checkToken(Requester(grant))
    let reloaded = Accounts(store: test.accounts.store, policy: test.accounts.policy, after: test.accounts)
    test.clock.advance(seconds: 250)
    #expect(try reloaded.access.user(of: Requester(grant)) == grant.user)
  }

  @Test func howeverMuchItIsUsedASessionEndsAfterThirtyDays() throws {
    let test = try TestAccounts(.sqlite)
    let grant = try test.newAccount(by: Requester(address: nil, isBrowser: true))
    for _ in 0..<(30 * 86400 / 288 - 1) {
      test.clock.advance(seconds: 288)
      _ = try test.accounts.sessions.checkToken(Requester(grant))
    }
    test.clock.advance(seconds: 288)
    #expect(throws: Problem.sessionExpired) { try test.accounts.sessions.checkToken(Requester(grant)) }
  }
}
