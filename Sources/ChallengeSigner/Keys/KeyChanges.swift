import BiodAuthCore
import BiodPresence
import BiodProtocol
import BiodSSH

/// New settings for a key. What is nil stays as it is.
package struct KeyChange: Sendable {
  let reuse: Int?
  /// It replaces the one from the same authority. `.some(nil)` removes them all.
  let certificate: SSHCertificate??

  package init(_ call: SetKey) throws {
    reuse = call.reuse
    certificate = try call.certificate.map { $0.isEmpty ? nil : try SSHCertificate(text: Array($0.utf8)) }
  }

  package func lengthensWindow(of key: StoredKey) -> Bool { reuse ?? 0 > key.reuse }
}

// Changing a key's name and settings. Its two halves and its policy never change.
extension ChallengeSigner {
  package func renameKey(named old: String, to new: String, of owner: Owner, detail: AuditDetail) throws {
    try requireNotDevice(old)
    let key = try key(named: old, of: owner)
    try requireUnused(new, by: owner)
    try store.durably {
      try items.put(key.label, named: new, for: owner)
      if key.isUsable {
        try put(privateHalf(of: key), named: new, policy: key.policy, for: owner)
      }
      try remove(old, of: owner)
      try certificates.set(key.certificates, of: new, of: owner)
      try record(unattended: .keyRenamed, of: new, of: owner, "was \(old, as: .item), \(detail)")
    }
  }

  /// Fails unless someone who is present by `method` may make this change.
  package func allowChange(_ change: KeyChange, to key: StoredKey, by method: AuthMethod?) throws {
    try requireNotDevice(key.name)
    try change.reuse.map(requireValid(reuse:))
    if case let certificate?? = change.certificate {
      try key.require(.ssh)
      guard certificate.publicKey == key.publicHalf.forSSH else {
        throw Refusal(
          .unsuitable,
          "The certificate is for another key. Have this one signed: biodctl key show \(key.name)")
      }
    }
    guard change.lengthensWindow(of: key) else { return }
    guard method != nil else { throw Refusal(.unavailable, "The key was changed meanwhile. Try again.") }
    try key.protection.allowUse(by: method)
  }

  package func applyChange(
    _ change: KeyChange, to key: StoredKey, given presence: consuming Presence?, detail: AuditDetail
  )
    throws
  {
    let method = Approval(presence, for: key.owner)?.method
    let key = try current(key, of: key.owner)
    try allowChange(change, to: key, by: method)
    var (label, notes) = (key.label, method.map { [$0.rawValue] } ?? [])
    try store.durably {
      if let reuse = change.reuse {
        label.reuse = reuse
        try items.put(label, named: key.name, for: key.owner)
        notes.append("reuse \(key.reuse) s to \(reuse) s")
      }
      if let certificate = change.certificate {
        let kept = certificate.map { new in [new] + key.certificates.filter { $0.authority != new.authority }
        }
        try certificates.set(kept ?? [], of: key.name, of: key.owner)
        notes.append(certificate == nil ? "certificate removed" : "certificate set")
      }
      let detail: AuditDetail =
        "\(notes.map { $0 + ", " }.joined())\(detail.noting(method?.rawValue, as: .method))"
      try method == nil
        ? record(unattended: .keyChanged, of: key.name, of: key.owner, detail)
        : store.audit.record(.keyChanged, user: key.owner.name, device: key.name, detail: detail)
    }
  }

  private func record(unattended type: AuditType, of name: String, of owner: Owner, _ detail: AuditDetail)
    throws
  {
    try store.audit.record(
      type, user: owner.name, device: name, detail: detail, burst: Keychain.unattendedEntries)
  }
}
