import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

/// A user was here. Only a successful check in this file makes one, and using it uses it up.
package struct Presence: ~Copyable {
  /// As it stood at the moment of the yes.
  package let account: Account
  package let method: AuthMethod
  /// The reader that was touched, or empty.
  package let device: String
  /// When the finger touched, or the answer was typed.
  package let time: ContinuousClock.Instant
  /// Whether that was for an earlier request, which opened a reuse window.
  package let isReused: Bool

  fileprivate init(
    _ account: Account, _ method: AuthMethod, device: String = "", at time: ContinuousClock.Instant,
    isReused: Bool = false
  ) {
    (self.account, self.method, self.device, self.time, self.isReused) = (
      account, method, device, time, isReused
    )
  }

  package var owner: Owner { account.owner }

  /// For the audit log.
  package var how: AuditDetail {
    isReused ? "\(method.rawValue) \("reused", as: .method)" : "\(method.rawValue, as: .method)"
  }
}

/// What a reuse window keeps of the `Presence` that opened it.
package struct EarlierPresence {
  fileprivate let owner: Owner
  fileprivate let method: AuthMethod
  fileprivate let time: ContinuousClock.Instant
  fileprivate let credentials: Credentials
}

/// Checks a finger, a passcode or the system password, and counts the wrong ones.
@Loop package final class PresenceChecker {
  private let credentials: CredentialStore
  private let readers: Readers
  private let passwords: SystemPassword
  private let audit: AuditLog
  private let clock: () -> Timestamp
  /// One Argon2id at a time bounds the daemon's memory, and keeps parallel guesses in order.
  private let hashing = Gate()
  /// Each owner has one hash waiting at most, so one user's guesses cannot delay another's passcode.
  private var ownerGates: [Owner: Gate] = [:]

  package init(
    credentials: CredentialStore, readers: Readers, passwords: SystemPassword, audit: AuditLog,
    clock: @escaping () -> Timestamp
  ) {
    self.credentials = credentials
    self.readers = readers
    self.passwords = passwords
    self.audit = audit
    self.clock = clock
  }

  /// Checks the request's own proof. `tell` hears how a finger's scans go.
  package func check(_ request: Request, tell: @escaping @Loop (Notice) -> Void = { _ in }) async throws
    -> Presence
  {
    let method = request.proof.method
    if let refusal = request.refusedMethods[method] { throw refusal }
    var (device, time) = ("", ContinuousClock.now)
    switch request.proof {
    case .password(let password): try await check(password: password, for: request)
    case .passcode(let digits):
      try await hashing(for: request.owner) { try await check(passcode: digits, for: request) }
    case .touch(let touch):
      device = try await check(touch, for: request, tell: tell)
      time = .now
    }
    // The request may have waited for hours. PAM has just judged the account of a password.
    let standing = try await request.lookAgain()
    if method != .password, let refusal = standing.passwordOnly { throw refusal }
    return Presence(standing.account, method, device: device, at: time)
  }

  package func keep(_ presence: borrowing Presence) throws -> EarlierPresence {
    EarlierPresence(
      owner: presence.owner, method: presence.method, time: presence.time,
      credentials: try credentials.of(presence.owner))
  }

  /// Nil unless the request would take that method now, and the user's fingers and passcode are as they were.
  package func reuse(_ earlier: EarlierPresence, for request: Request, given standing: Request.Standing)
    throws
    -> Presence?
  {
    let (method, now, stored) = (earlier.method, clock(), try credentials.of(request.owner))
    let refusals = [
      request.refusedMethods[method], standing.account.refusal(at: now),
      stored.lockout.fingerRefusal(at: now),
      method == .finger ? nil : stored.lockout.passcodeRefusal(at: now),
      method == .password ? nil : standing.passwordOnly ?? stored.tamperRefusal,
    ]
    guard refusals.allSatisfy({ $0 == nil }), earlier.owner == standing.account.owner,
      stored.fingers == earlier.credentials.fingers, stored.passcodeHash == earlier.credentials.passcodeHash
    else { return nil }
    return Presence(standing.account, method, at: earlier.time, isReused: true)
  }

  /// The fingers that could answer this request now. If there are none, it throws the reason.
  package func usableFingers(_ only: Finger? = nil, for request: Request, ifLidOpens: Bool = false) throws
    -> [EnrolledFinger]
  {
    try usableFingers(
      only, in: openCredentials(for: request), reaching: { ifLidOpens || request.canReach($0) })
  }

  package func isOnlyLidInTheWay(of request: Request, to only: Finger? = nil) -> Bool {
    (try? usableFingers(only, for: request)) == nil
      && (try? usableFingers(only, for: request, ifLidOpens: true)) != nil
  }

  private func usableFingers(_ only: Finger?, in stored: Credentials, reaching canReach: (Reader) -> Bool)
    throws
    -> [EnrolledFinger]
  {
    let enrolled = stored.fingers.filter { only == nil || $0.finger == only }
    guard !enrolled.isEmpty else {
      let cause =
        only.map { Phrase(verbatim: "No \($0.spoken) is enrolled.") } ?? Phrase("No finger is enrolled.")
      throw Refusal(.notEnrolled, cause.advising("Run: biodctl enroll"))
    }
    if let refusal = stored.lockout.fingerRefusal(at: clock()) { throw refusal }
    let own = readers.known.filter { reader in enrolled.contains { $0.reader == reader.identity } }
    let reachable = own.filter { ($0.isPresent || readers.isReturning($0)) && canReach($0) }
    guard !reachable.isEmpty else {
      let cause =
        own.contains(where: \.isPresent)
        ? Phrase("The reader that you enrolled on is under the shut lid.")
        : Phrase("The reader that you enrolled on is not connected.")
      throw Refusal(.readerUnavailable, cause.advising("See: biodctl doctor"))
    }
    return enrolled.filter { entry in reachable.contains { $0.identity == entry.reader } }
  }

  /// The hash that a passcode would be checked against now. If there is none, it throws the reason.
  private func usablePasscode(in stored: Credentials) throws -> [UInt8] {
    guard let hash = stored.passcodeHash else {
      throw Refusal(.notEnrolled, Phrase("No passcode is set.").advising("Run: biodctl passcode set"))
    }
    if let refusal = stored.lockout.passcodeRefusal(at: clock()) { throw refusal }
    return hash
  }

  /// Why each method would be refused now. Nil means that it would be tried.
  package func obstacles(to request: Request) -> (finger: Refusal?, passcode: Refusal?) {
    let stored = Result { try openCredentials(for: request) }
    func obstacle(_ attempt: (Credentials) throws -> some Any) -> Refusal? {
      do { _ = try attempt(stored.get()) } catch { return Refusal(explaining: error) }
      return nil
    }
    return (obstacle { try usableFingers(nil, in: $0, reaching: request.canReach) }, obstacle(usablePasscode))
  }

  package func areFingersLocked(_ stored: Credentials) -> Bool {
    stored.lockout.fingerRefusal(at: clock()) != nil
  }

  /// Whether the password would lift anything.
  package func isLockedOut(_ stored: Credentials) -> Bool {
    areFingersLocked(stored) || stored.lockout.passcodeRefusal(at: clock()) != nil
  }

  package func hash(_ passcode: Passcode, for owner: Owner) async throws -> [UInt8] {
    try await hashing(for: owner) { try await onOwnThread { try SlowHash.make(passcode.digits) } }
  }

  private func hashing<Value>(for owner: Owner, _ body: @Loop () async throws -> Value) async throws -> Value
  {
    let ownerGate = ownerGates[owner] ?? Gate()
    ownerGates[owner] = ownerGate
    defer { if ownerGate.isIdle { ownerGates[owner] = nil } }
    return try await ownerGate.pass { try await hashing.pass(body) }
  }

  private func openCredentials(for request: Request) throws -> Credentials {
    if let refusal = request.standing.passwordOnly { throw refusal }
    try credentials.requireCounting()
    let stored = try credentials.of(request.owner)
    if let refusal = stored.tamperRefusal { throw refusal }
    return stored
  }

  /// Returns the identity of the reader that saw the finger.
  private func check(_ asked: Proof.Touch, for request: Request, tell: @escaping @Loop (Notice) -> Void)
    async throws -> String
  {
    try await readers.waitUntilFound()
    let entries = try usableFingers(asked.finger, for: request)
    let turn = Turn(request.claimant, at: readers, isCallerStopped: request.isCallerStopped) {
      tell(.queue($0))
    }
    var (misses, ending) = (0, WhoListens.Ending.fingerFailed)
    defer { turn.end(Task.isCancelled ? .withdrawn : ending) }
    while true {
      let touch = try await turn.touch(among: entries.compactMap(\.print), on: request.canReach) { reader in
        let own = entries.filter { $0.reader == reader.identity }
        let isAny = entries.count > 1 && (reader.canIdentify || own.count < entries.count)
        tell(.touch(isAny ? nil : own.first?.finger, isSwipe: reader.isSwipe))
      }
      // The touch was meant for whatever the person has turned to since, so it is neither a yes nor a miss.
      guard !request.isCallerStopped() else { throw CallerStopped() }
      // While this request waited, another may have locked the user out, or deleted the finger.
      let stored = try openCredentials(for: request)
      var lockout = stored.lockout
      if let refusal = lockout.fingerRefusal(at: clock()) { throw refusal }
      switch touch {
      case .badScan(let advice): tell(.badScan(advice))
      case .match(let print) where stored.fingers.contains { $0.print == print }:
        try forgive(stored, after: .finger, for: request)
        ending = .approved
        return print.reader
      case .match, .noMatch:
        lockout.fingers.fail(at: clock())
        let locked = lockout.fingerRefusal(at: clock())
        let events: [AuditType] = locked == nil ? [.wrongFinger] : [.wrongFinger, .lockedOut]
        try credentials.count(lockout, for: request.owner, events: events, detail: request.detail)
        if let locked { throw locked }
        misses += 1
        guard misses < asked.tries else {
          throw Refusal(
            .wrongFinger, Phrase("Biometric authentication failed. Use your passcode or password."))
        }
        tell(.wrongFinger)
      }
    }
  }

  private func check(passcode: String, for request: Request) async throws {
    let hash = try usablePasscode(in: openCredentials(for: request))
    guard Passcode.hasShape(passcode) else {
      throw Refusal(.wrongPasscode, Phrase("Incorrect passcode: it has six digits"))
    }
    // Counted first and forgiven after, so that cutting the power during the hash gains no guess.
    var lockout = try credentials.of(request.owner).lockout
    let before = lockout.passcodes
    lockout.passcodes.fail(at: clock())
    let isRight: Bool
    do {
      try credentials.count(lockout, for: request.owner, events: [], detail: request.detail)
      isRight = try await onOwnThread { try SlowHash.matches(passcode, hash: hash) }
    } catch {
      // A failure of ours is no guess.
      try credentials.takeBack(passcodes: lockout.passcodes, to: before, for: request.owner)
      throw error
    }
    let stored = try credentials.of(request.owner)
    if isRight, stored.passcodeHash == hash { return try forgive(stored, after: .passcode, for: request) }
    try audit.record(.wrongPasscode, user: request.owner.name, detail: request.detail)
    guard let locked = lockout.passcodeRefusal(at: clock()) else {
      throw Refusal(.wrongPasscode, Phrase("Incorrect passcode"))
    }
    try audit.record(.lockedOut, user: request.owner.name, detail: request.detail)
    throw Refusal(.lockedOut, Phrase("Incorrect passcode.") + locked.phrase)
  }

  private func check(password: String, for request: Request) async throws {
    guard try await passwords.accepts(password, of: request.owner.name) else {
      try audit.record(.wrongPassword, user: request.owner.name, detail: request.detail)
      throw Refusal(.wrongPassword, Phrase("Incorrect password"))
    }
    try forgive(credentials.of(request.owner), after: .password, for: request)
  }

  private func forgive(_ stored: Credentials, after method: AuthMethod, for request: Request) throws {
    var lockout = stored.lockout
    lockout.forgive(after: method)
    guard lockout != stored.lockout || stored.damaged.contains(Credentials.lockoutName) else { return }
    let wasLocked = method == .password ? isLockedOut(stored) : areFingersLocked(stored)
    try credentials.save(
      lockout, for: request.owner, events: wasLocked ? [.unlocked] : [], detail: request.detail)
  }
}
