import AuthCore
import BiodProtocol
import BiometricBridge
import Enrollment
import EventLoop
import Posix

/// Leave to change who can get in: from root, from the user's password, or from polkit.
@Loop struct Consent {
  let request: Request
  /// Whether the person was told which items the change invalidates, and agreed.
  let mayInvalidate: Bool

  fileprivate init(_ request: Request, mayInvalidate: Bool) {
    self.request = request
    self.mayInvalidate = mayInvalidate
  }
}

/// A change of fingers that invalidates items with the `finger` policy. The raw value starts a sentence.
enum FingerChange: String {
  case adding = "A new finger"
  case deletingLast = "Deleting the last finger"
}

// Changing who can get in. A finger or a passcode is never enough for that.
extension Authority {
  private static let enrolmentLimit = Duration.seconds(300)

  var chips: Chips { Chips(readers: readers, credentials: credentials) }

  func consent(from caller: Caller, password: String?, to request: Request, mayInvalidate: Bool = false)
    async throws -> Consent
  {
    if !caller.isPrivileged {
      guard let password else { throw Refusal(.passwordRequired, "This change takes your password.") }
      _ = try await checkpoint.check(Proof(password: password), for: request)
    }
    return Consent(request, mayInvalidate: mayInvalidate)
  }

  func consent(from permit: Polkit.ChangePermit, to request: Request) -> Consent {
    Consent(request, mayInvalidate: permit.wasWarned)
  }

  func enroll(_ finger: Finger, on reader: Reader, style: FingerEnrolment.Style, with consent: Consent)
    async throws
  {
    let request = consent.request
    let enrolment = FingerEnrolment(of: finger, on: reader, style: style, for: request)
    try await audited(request) { [self] in
      try await stopWatcher.cancellingIfStopped(request) { [self] in
        try await withDeadline(Self.enrolmentLimit) { [self] in
          try await enrolment.run(at: readers, beside: credentials.of(request.owner).fingers) {
            [self] print in
            try add(print, as: finger, with: consent, detail: request.detail)
          }
        }
      }
    }
  }

  /// What a change would cost this user, as a sentence. Nil if it would cost nothing.
  func warning(of change: FingerChange?, for owner: Owner) throws -> String? {
    guard let change else { return nil }
    let items =
      try signer.fingerKeys(of: owner).map { "key \($0)" }
      + keychain.fingerSecrets(of: owner).map { "secret \($0)" }
    return items.isEmpty ? nil : "\(change.rawValue) makes these unusable for good: \(items.abridged)."
  }

  /// Nil if a finger would be left.
  func change(deleting entries: [EnrolledFinger], of owner: Owner) throws -> FingerChange? {
    try !entries.isEmpty && credentials.of(owner).fingers.allSatisfy(entries.contains) ? .deletingLast : nil
  }

  func refuseLoss(by change: FingerChange?, for owner: Owner, unless isAgreed: Bool) throws {
    if !isAgreed, let warning = try warning(of: change, for: owner) {
      throw Refusal(.wouldInvalidate, warning)
    }
  }

  /// Returns how many of them stayed on a chip. The store goes first, so they stop working regardless.
  func delete(_ entries: [EnrolledFinger], with consent: Consent) async throws -> Int {
    let owner = consent.request.owner
    let change = try change(deleting: entries, of: owner)
    try refuseLoss(by: change, for: owner, unless: consent.mayInvalidate)
    try store.durably {
      try credentials.remove(entries, of: owner, detail: consent.request.detail)
      if change != nil { try invalidateFingerItems(of: owner) }
    }
    return await chips.erase(entries, for: consent.request)
  }

  /// An item may have been made since the person was asked, so this looks again.
  private func add(_ print: Print, as finger: Finger, with consent: Consent, detail: String) throws {
    let owner = consent.request.owner
    try refuseLoss(by: .adding, for: owner, unless: consent.mayInvalidate)
    try store.durably {
      try signer.createDeviceKey(for: owner)
      try invalidateFingerItems(of: owner)
      try credentials.add(print, as: finger, for: owner, detail: detail)
    }
  }

  private func invalidateFingerItems(of owner: Owner) throws {
    try signer.invalidateFingerKeys(of: owner)
    try keychain.invalidateFingerSecrets(of: owner)
    windows.close(of: owner)
  }

  /// A nil `passcode` removes it.
  func setPasscode(_ passcode: Passcode?, with consent: Consent) async throws {
    var hash: [UInt8]?
    if let passcode { hash = try await checkpoint.hash(passcode, for: consent.request.owner) }
    try store.durably {
      if hash != nil { try signer.createDeviceKey(for: consent.request.owner) }
      try credentials.setPasscode(hash: hash, for: consent.request.owner, detail: consent.request.detail)
    }
  }

  /// Removes all that is kept under the user's name, for any uid: `userdel` calls this when the account,
  /// and so its uid, has gone. Returns how many prints stayed on a chip.
  func forget(with consent: Consent) async throws -> Int {
    let name = consent.request.owner.name
    let entries = try store.vault.owners().filter { $0.isNamed(name) }.flatMap {
      try credentials.of($0).fingers
    }
    try credentials.forget(user: name, detail: consent.request.detail)
    windows.close(of: consent.request.owner)
    keychain.recount()
    let left = await chips.erase(entries, for: consent.request)
    try FprintdPrints.remove(of: FprintdPrints.users(named: name))
    return left
  }

  /// Takes over a print of fprintd's. Returns false, and changes nothing, if that finger is enrolled.
  func adopt(_ bytes: [UInt8], as finger: Finger, with consent: Consent) throws -> Bool {
    let request = consent.request
    guard let print = Print(serialized: bytes) else { throw Refusal(.invalidInput, "It is damaged.") }
    guard request.owner.isNamed(print.user), print.fingerNumber == finger.number else {
      store.audit.note(.tampering, user: request.owner.name, detail: "import of a print made for another")
      throw Refusal(.tampered, "It was made for another user or finger than its place says.")
    }
    let enrolled = try credentials.of(request.owner).fingers
    guard !enrolled.contains(where: { $0.finger == finger && $0.reader == print.reader }) else {
      return false
    }
    try add(print, as: finger, with: consent, detail: "imported, \(request.detail)")
    return true
  }
}
