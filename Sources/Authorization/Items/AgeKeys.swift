import BiodAgeKeys
import BiodAgeStanzas
import BiodAuthCore
import BiodBase64
import BiodChallengeSigner
import BiodEventLoop
import BiodProtocol

/// Opening age's files. Only file keys leave the daemon.
@Loop package struct AgeKeys {
  /// So many stanzas take about a millisecond.
  private static let step = 8

  let approver: Approver
  let signer: ChallengeSigner
  let audit: AuditLog

  package func unwrapFileKeys(_ call: UnwrapFileKeys, for caller: Caller) async throws -> FileKeys {
    guard let recipient = AgeRecipient(text: call.recipient),
      let stanzas = Base64.standard.decode(call.stanzas).flatMap(X25519Stanza.list),
      stanzas.count <= ItemLimits.stanzas
    else { throw Refusal(.invalidInput, "Give a recipient, and up to \(ItemLimits.stanzas) stanzas.") }
    let account = try await approver.account(named: call.user, for: caller)
    let copies = try signer.keys(of: account.owner).filter { $0.publicHalf == .age(recipient) }
    guard let key = copies.first(where: \.isUsable) ?? copies.first else {
      throw Refusal(.notFound, "You have no key for \(recipient.text). See: biodctl key list")
    }
    var areOurs: [Bool] = []
    while areOurs.count < stanzas.count {
      if !areOurs.isEmpty { try await giveWay() }
      areOurs += try signer.recognize(stanzas[areOurs.count...].prefix(Self.step), asFor: key)
    }
    var fileKeys = [String?](repeating: nil, count: stanzas.count)
    let ours = stanzas.indices.filter { areOurs[$0] }
    guard !ours.isEmpty else { return FileKeys(fileKeys: fileKeys) }

    let files = ours.count == 1 ? "a file" : "\(ours.count) files"
    let sentence = Phrase(
      ours.count, one: "{who} wants to decrypt a file with the key \(key.name)",
      other: "{who} wants to decrypt {n} files with the key \(key.name)")
    let intent = Intent(
      using: key, to: sentence, by: call.proof ?? .finger, reason: nil)
    let request = try await approver.admission.admit(caller, for: account, to: intent)
    let presence = try await approver.presence(for: request)
    let detail: AuditDetail =
      "\(presence.how), \(files), \(request.detail.noting(String(ours.count), as: .count))"
    let released = try signer.release(key, given: presence)
    try audit.record(.ageDecrypted, user: account.owner.name, device: key.name, detail: detail)
    for (done, index) in zip(1..., ours) {
      fileKeys[index] = try released.fileKey(in: stanzas[index]).map(Base64.standard.encode)
      if done.isMultiple(of: Self.step) { try await giveWay() }
    }
    return FileKeys(fileKeys: fileKeys)
  }
}
