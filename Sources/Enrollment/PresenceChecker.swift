import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodFprint
import BiodPosix
import BiodProtocol
import BiodSodium

/// A user was here, just now. Only a successful check in this file makes one, and using it uses it up.
package struct Presence: ~Copyable {
  package let owner: Owner
  package let method: AuthMethod
  /// The reader that was touched, or empty.
  package let device: String

  fileprivate init(_ owner: Owner, _ method: AuthMethod, device: String = "") {
    self.owner = owner
    self.method = method
    self.device = device
  }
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

  package func check(_ proof: Proof, for request: Request) async throws -> Presence {
    if let password = proof.password {
      try await check(password: password, for: request)
      return Presence(request.owner, .password)
    }
    if let passcode = proof.passcode {
      try await hashing(for: request.owner) { try await check(passcode: passcode, for: request) }
      return Presence(request.owner, .passcode)
    }
    let reader = try await checkFinger(proof.finger, tries: proof.tries ?? 3, for: request)
    return Presence(request.owner, .finger, device: reader)
  }

  /// The fingers that could answer this request now. If there are none, it throws the reason.
  package func usableFingers(_ only: Finger? = nil, for request: Request) throws -> [EnrolledFinger] {
    try usableFingers(only, in: openCredentials(for: request), for: request)
  }

  private func usableFingers(_ only: Finger?, in stored: Credentials, for request: Request) throws
    -> [EnrolledFinger]
  {
    let enrolled = stored.fingers.filter { only == nil || $0.finger == only }
    guard !enrolled.isEmpty else {
      throw Refusal(.notEnrolled, "No \(only?.spoken ?? "finger") is enrolled. Run: biodctl enroll")
    }
    if let refusal = stored.lockout.fingerRefusal(at: clock()) { throw refusal }
    let own = readers.known.filter { reader in enrolled.contains { $0.reader == reader.identity } }
    let reachable = own.filter { ($0.isPresent || readers.isReturning($0)) && request.canReach($0) }
    guard !reachable.isEmpty else {
      let cause = own.contains(where: \.isPresent) ? "is under the shut lid" : "is not connected"
      throw Refusal(.readerUnavailable, "The reader that you enrolled on \(cause). See: biodctl doctor")
    }
    return enrolled.filter { entry in reachable.contains { $0.identity == entry.reader } }
  }

  /// The hash that a passcode would be checked against now. If there is none, it throws the reason.
  private func usablePasscode(in stored: Credentials) throws -> [UInt8] {
    guard let hash = stored.passcodeHash else {
      throw Refusal(.notEnrolled, "No passcode is set. Run: biodctl passcode set")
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
    return (obstacle { try usableFingers(nil, in: $0, for: request) }, obstacle(usablePasscode))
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
    if let refusal = request.passwordOnly { throw refusal }
    try credentials.requireCounting()
    let stored = try credentials.of(request.owner)
    if let refusal = stored.tamperRefusal { throw refusal }
    return stored
  }

  /// Returns the identity of the reader that saw the finger.
  private func checkFinger(_ only: Finger?, tries: Int, for request: Request) async throws -> String {
    try await readers.waitUntilFound()
    let entries = try usableFingers(only, for: request)
    let gallery = entries.compactMap { entry in
      entry.print.flatMap { Print(serialized: $0) }.map { (entry, $0) }
    }
    let turn = request.turn(at: readers)
    defer { turn.end() }
    var misses = 0
    while true {
      let touch = try await turn.touch(among: gallery.map(\.1), on: request.canReach) { reader in
        let own = entries.filter { $0.reader == reader.identity }
        let isAny = entries.count > 1 && (reader.canIdentify || own.count < entries.count)
        request.tell(.touch(isAny ? nil : own.first?.finger, isSwipe: reader.isSwipe))
      }
      // The touch was meant for whatever the person has turned to since, so it is neither a yes nor a miss.
      guard !request.isCallerStopped() else { throw CallerStopped() }
      // While this request waited, another may have locked the user out, or deleted the finger.
      let stored = try openCredentials(for: request)
      var lockout = stored.lockout
      if let refusal = lockout.fingerRefusal(at: clock()) { throw refusal }
      switch touch {
      case .badScan(let advice): request.tell(.badScan(advice))
      case .match(let print) where gallery.contains { $0.1 === print && stored.fingers.contains($0.0) }:
        try forgive(stored, after: .finger, for: request)
        return print.reader
      case .match, .noMatch:
        lockout.fingers.fail(at: clock())
        let locked = lockout.fingerRefusal(at: clock())
        let events: [AuditType] = locked == nil ? [.wrongFinger] : [.wrongFinger, .lockedOut]
        try credentials.count(lockout, for: request.owner, events: events, detail: request.detail)
        if let locked { throw locked }
        misses += 1
        guard misses < tries else {
          throw Refusal(.wrongFinger, "Biometric authentication failed. Use your passcode or password.")
        }
        request.tell(.wrongFinger)
      }
    }
  }

  private func check(passcode: String, for request: Request) async throws {
    let hash = try usablePasscode(in: openCredentials(for: request))
    guard Passcode.hasShape(passcode) else {
      throw Refusal(.wrongPasscode, "Incorrect passcode: it has six digits")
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
      throw Refusal(.wrongPasscode, "Incorrect passcode")
    }
    try audit.record(.lockedOut, user: request.owner.name, detail: request.detail)
    throw Refusal(.lockedOut, "Incorrect passcode. \(locked)")
  }

  private func check(password: String, for request: Request) async throws {
    guard try await passwords.accepts(password, of: request.owner.name) else {
      try audit.record(.wrongPassword, user: request.owner.name, detail: request.detail)
      throw Refusal(.wrongPassword, "Incorrect password")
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
