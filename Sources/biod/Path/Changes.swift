import AuthCore
import BiodProtocol
import BiometricBridge
import Enrollment
import EventLoop

/// Leave to change who can get in: from root, from the user's password, or from polkit.
@Loop struct Consent {
  let request: Request

  fileprivate init(_ request: Request) { self.request = request }
}

// Changing who can get in. A finger or a passcode is never enough for that.
extension Authority {
  private static let enrolmentLimit = Duration.seconds(300)

  var chips: Chips { Chips(readers: readers, credentials: credentials) }

  func consent(from caller: Caller, password: String?, to request: Request) async throws -> Consent {
    if caller.isPrivileged { return Consent(request) }
    guard let password else { throw Refusal(.passwordRequired, "This change takes your password.") }
    _ = try await checkpoint.check(Proof(password: password), for: request)
    return Consent(request)
  }

  func consent(from permit: Polkit.ChangePermit, to request: Request) -> Consent { Consent(request) }

  func enroll(_ finger: Finger, on reader: Reader, style: FingerEnrolment.Style, with consent: Consent)
    async throws
  {
    let enrolment = FingerEnrolment(of: finger, on: reader, style: style, for: consent.request)
    try await audited(consent.request) { [self] in
      try await withDeadline(Self.enrolmentLimit) { [self] in
        try await enrolment.run(at: readers, into: credentials)
      }
    }
  }

  /// What a new finger would cost this user, as a sentence. Nil if it would cost nothing.
  func invalidationWarning(for owner: Owner) throws -> String? {
    let items =
      try signer.fingerKeys(of: owner).map { "key \($0)" }
      + keychain.fingerSecrets(of: owner).map { "secret \($0)" }
    guard !items.isEmpty else { return nil }
    let more = items.count > 20 ? " and \(items.count - 20) more" : ""
    return "A new finger makes these unusable for good: \(items.prefix(20).joined(separator: ", "))\(more)."
  }

  func requireLeaveToInvalidate(_ isGiven: Bool?, for owner: Owner) throws {
    if isGiven != true, let warning = try invalidationWarning(for: owner) {
      throw Refusal(.wouldInvalidate, warning)
    }
  }

  /// Returns how many of them stayed on a chip. The store goes first, so they stop working regardless.
  func delete(_ entries: [EnrolledFinger], with consent: Consent) async throws -> Int {
    try credentials.remove(entries, of: consent.request.owner, detail: consent.request.detail)
    return await chips.erase(entries, for: consent.request)
  }

  /// A nil `passcode` removes it.
  func setPasscode(_ passcode: Passcode?, with consent: Consent) async throws {
    var hash: [UInt8]?
    if let passcode { hash = try await checkpoint.hash(passcode, for: consent.request.owner) }
    try credentials.setPasscode(hash: hash, for: consent.request.owner, detail: consent.request.detail)
  }

  /// Removes all that is kept under the user's name, for any uid: `userdel` calls this when the account,
  /// and so its uid, has gone. Returns how many prints stayed on a chip.
  func forget(with consent: Consent) async throws -> Int {
    let name = consent.request.owner.name
    let entries = try store.vault.owners().filter { $0.name == name }.flatMap {
      try credentials.of($0).fingers
    }
    try credentials.forget(user: name, detail: consent.request.detail)
    windows.close(of: consent.request.owner)
    keychain.recount()
    return await chips.erase(entries, for: consent.request)
  }

  /// Takes over a print of fprintd's. Returns false, and changes nothing, if that finger is enrolled.
  func adopt(_ bytes: [UInt8], as finger: Finger, invalidating: Bool?, with consent: Consent) throws -> Bool {
    let request = consent.request
    guard let print = Print(serialized: bytes) else { throw Refusal(.invalidInput, "It is damaged.") }
    guard print.user == request.owner.name, print.fingerNumber == finger.number else {
      store.audit.note(.tampering, user: request.owner.name, detail: "import of a print made for another")
      throw Refusal(.tampered, "It was made for another user or finger than its place says.")
    }
    let enrolled = try credentials.of(request.owner).fingers
    guard !enrolled.contains(where: { $0.finger == finger && $0.reader == print.reader }) else {
      return false
    }
    try requireLeaveToInvalidate(invalidating, for: request.owner)
    try credentials.add(print, as: finger, for: request.owner, detail: "imported, \(request.detail)")
    return true
  }
}
