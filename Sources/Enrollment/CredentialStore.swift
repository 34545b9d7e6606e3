import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodProtocol
import FoundationEssentials

/// Reads and changes users' credentials. Every change is durable, and commits with its audit entry.
@Loop package final class CredentialStore {
  private let store: Store
  /// Failures that could not be written. While there are any, nothing else could be counted either.
  private var uncounted: [Owner: Lockout] = [:]

  package init(store: Store) { self.store = store }

  package func of(_ owner: Owner) throws -> Credentials {
    let stored = try Credentials(store.vault.records(of: owner, kind: Credentials.kind))
    if stored.lacksLockout { store.audit.note(.tampering, user: owner.name, detail: "no lockout record") }
    return stored
  }

  func owners() throws -> [Owner] { try store.vault.owners() }

  /// Every user's fingers.
  package func allFingers() throws -> [(owner: Owner, entry: EnrolledFinger)] {
    try owners().flatMap { owner in try of(owner).fingers.map { (owner, $0) } }
  }

  package func add(_ print: Print, as finger: Finger, for owner: Owner, detail: AuditDetail) throws {
    let entry = EnrolledFinger(finger: finger, reader: print.reader, print: print)
    try store.durably {
      if try !hasAny(owner) { try write(Lockout(), for: owner) }
      try store.vault.put(print.bytes, for: owner, kind: Credentials.kind, name: entry.recordName)
      try store.audit.record(
        .fingerEnrolled, user: owner.name, device: entry.reader,
        detail: "\(finger.rawValue, as: .item), \(detail)")
    }
  }

  package func remove(_ entries: [EnrolledFinger], of owner: Owner, detail: AuditDetail) throws {
    try store.durably {
      for entry in entries {
        try store.vault.remove(for: owner, kind: Credentials.kind, name: entry.recordName)
        try store.audit.record(
          .fingerDeleted, user: owner.name, device: entry.reader,
          detail: "\(entry.finger.rawValue, as: .item), \(detail)")
      }
    }
  }

  /// A nil `hash` removes the passcode.
  package func setPasscode(hash: [UInt8]?, for owner: Owner, detail: AuditDetail) throws {
    var lockout = try of(owner).lockout
    lockout.passcodes = Attempts()
    try store.durably {
      if let hash {
        try store.vault.put(hash, for: owner, kind: Credentials.kind, name: Credentials.passcodeName)
      } else {
        try store.vault.remove(for: owner, kind: Credentials.kind, name: Credentials.passcodeName)
      }
      try write(lockout, for: owner)
      try store.audit.record(hash == nil ? .passcodeRemoved : .passcodeSet, user: owner.name, detail: detail)
    }
  }

  /// With no finger, nothing could release such an item, and the first finger would invalidate it.
  package func requireFinger(of owner: Owner, for policy: Policy?) throws {
    guard try policy != .finger || !of(owner).fingers.isEmpty else {
      throw Refusal(
        .notEnrolled, Phrase("The finger policy needs a finger.").advising("Run biodctl enroll first."))
    }
  }

  /// Whether the owner has, or once had, a finger or a passcode.
  package func hasAny(_ owner: Owner) throws -> Bool {
    try !store.vault.names(of: owner, kind: Credentials.kind).isEmpty
  }

  /// Call this in a transaction that audits it.
  package func removeAll(of owner: Owner) throws {
    for name in try store.vault.names(of: owner, kind: Credentials.kind) {
      try store.vault.remove(for: owner, kind: Credentials.kind, name: name)
    }
  }

  /// Call this when another store has taken this one's place.
  package func forgetUncounted() { uncounted = [:] }

  /// Call this when the owner's credentials have gone.
  package func forgetUncounted(of owner: Owner) { uncounted[owner] = nil }

  /// Saves a failure, with these audit entries. If it cannot, `requireCounting` fails from now on.
  package func count(_ lockout: Lockout, for owner: Owner, events: [AuditType], detail: AuditDetail)
    throws
  {
    uncounted[owner] = lockout
    try save(lockout, for: owner, events: events, detail: detail)
  }

  /// Undoes the `count` of a passcode that was never checked, unless the count has changed since.
  package func takeBack(passcodes counted: Attempts, to before: Attempts, for owner: Owner) throws {
    var lockout = try uncounted[owner] ?? of(owner).lockout
    guard lockout.passcodes == counted else { return }
    lockout.passcodes = before
    try count(lockout, for: owner, events: [], detail: "")
  }

  package func save(_ lockout: Lockout, for owner: Owner, events: [AuditType], detail: AuditDetail)
    throws
  {
    try store.durably {
      try write(lockout, for: owner)
      for event in events { try store.audit.record(event, user: owner.name, detail: detail) }
    }
    uncounted[owner] = nil
  }

  /// Fails unless every failure so far is on disk, since guesses that are not counted are not limited.
  package func requireCounting() throws {
    for (owner, lockout) in uncounted { try save(lockout, for: owner, events: [], detail: "") }
  }

  private func write(_ lockout: Lockout, for owner: Owner) throws {
    let content = lockout == Lockout() ? [] : Array(try JSONEncoder().encode(lockout))
    try store.vault.put(content, for: owner, kind: Credentials.kind, name: Credentials.lockoutName)
  }
}
