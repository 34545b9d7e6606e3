import BiodAuthCore
import BiodPosix
import BiodPresence
import BiodProtocol
import BiodSodium

/// Users' secrets. A nil `Presence` is nobody having been asked, which is enough only for an `open` one.
package final class Keychain {
  private static let pageSize = 200
  /// What needs no presence can be done without end, so only this much of it in ten minutes is audited.
  static let unattendedEntries = 100

  private let store: Store
  private let items: ItemStore<StoredSecret.Label>
  /// Counted once and then kept up, so that storing a secret does not get slower with their number.
  private var usage: [Owner: (count: Int, bytes: Int)] = [:]

  package init(store: Store) {
    self.store = store
    items = ItemStore(store: store, kind: "secret")
  }

  package func secret(named name: String, of owner: Owner) throws -> StoredSecret {
    guard let label = try items.label(name, of: owner) else { throw items.notFound(name) }
    return try secret(name, label, of: owner)
  }

  package func list(of owner: Owner, prefix: String?, after: String?) throws -> SecretPage {
    let page = try items.labels(of: owner, prefix: prefix ?? "", after: after ?? "", limit: Self.pageSize)
    return SecretPage(secrets: try page.found.map { try secret($0, $1, of: owner).info }, next: page.last)
  }

  /// Nil if there is no such secret.
  package func protection(of name: String, of owner: Owner) throws -> Protection? {
    try items.protection(name, of: owner)
  }

  /// They are read again, since they may have changed while the user was being asked. One entry audits them all.
  package func values(
    of asked: [StoredSecret], of owner: Owner, given presence: consuming Presence?, detail: AuditDetail
  )
    throws -> [[UInt8]]
  {
    let approval = Approval(presence, for: owner)
    let secrets = try asked.map { asked in
      let secret = try secret(named: asked.name, of: owner)
      try secret.protection.allowUse(by: approval?.method)
      // A window was opened for the secret as it was.
      guard approval?.isReused != true || secret.version == asked.version else {
        throw Refusal(.unavailable, "The secret \(secret.name) was changed meanwhile. Try again.")
      }
      return secret
    }
    let values = try secrets.map(content)
    let open = secrets.filter(\.protection.isOpen).map(\.name)
    let names = secrets.filter { !$0.protection.isOpen }.map(\.name) + (open.isEmpty ? [] : [open.abridged])
    try audit(
      .secretReleased, names.joined(separator: ", "), of: owner, by: approval,
      detail.noting(String(secrets.count), as: .count))
    return values
  }

  /// Fails if they are too large for one answer or, `asVariables`, cannot be in an environment. It takes no
  /// `Presence`, and tells of a value no more than that.
  package func requireFitting(_ secrets: [StoredSecret], asVariables: Bool) throws {
    // Sizes count in whole blocks, or asking with secrets of known sizes would show another's length.
    let block = 4096
    var room = ItemLimits.secret / block + ItemLimits.secretsAtOnce
    for secret in secrets {
      var value = try content(of: secret)
      defer { wipe(&value) }
      room -= value.count / block + 1
      guard room >= 0 else {
        throw Refusal(
          .limitReached, "Together the secrets are over \(ItemLimits.secret >> 20) MiB. Ask for fewer.")
      }
      guard asVariables, value.contains(0) || value.count > ItemLimits.variable else { continue }
      let fault = value.contains(0) ? "holds a NUL byte" : "is over \(ItemLimits.variable >> 10) KiB"
      throw Refusal(
        .unsuitable,
        "The secret \(secret.name) \(fault), which no variable can. Pipe it in from biodctl secret get instead."
      )
    }
  }

  /// It takes no `Presence`, so call it only for someone who has just been given the value.
  package func holds(_ value: [UInt8], in secret: StoredSecret) throws -> Bool {
    try secretsMatch(value, content(of: secret))
  }

  /// What is nil stays as it is in the secret being overwritten, so that its policy is never weakened by omission.
  package func set(
    _ value: [UInt8], named name: String, policy: Policy?, reuse: Int?, for owner: Owner,
    given presence: consuming Presence?, detail: AuditDetail
  ) throws {
    let approval = Approval(presence, for: owner)
    try items.protection(name, of: owner)?.allowChange(by: approval?.method)
    let old = try? items.label(name, of: owner)
    let label = StoredSecret.Label(policy: policy ?? old?.policy ?? .owner, reuse: reuse ?? old?.reuse ?? 0)
    try requireValid(reuse: label.reuse)
    let settings = "policy \(label.policy.rawValue)" + (label.reuse > 0 ? ", reuse \(label.reuse) s" : "")
    try replaceSecret(name, of: owner) {
      try items.put(label, named: name, for: owner)
      try store.vault.put(value, for: owner, kind: items.contentKind(label.policy), name: name)
      try audit(.secretStored, name, of: owner, by: approval, "\(settings), \(detail)")
    }
  }

  package func setReuse(
    _ reuse: Int, of names: [String], of owner: Owner, given presence: consuming Presence?,
    detail: AuditDetail
  )
    throws
  {
    let approval = Approval(presence, for: owner)
    try requireValid(reuse: reuse)
    try store.durably {
      for name in names {
        let secret = try secret(named: name, of: owner)
        if reuse > secret.reuse { try secret.protection.allowUse(by: approval?.method) }
        try items.put(StoredSecret.Label(policy: secret.policy, reuse: reuse), named: name, for: owner)
        try audit(
          .secretChanged, name, of: owner, by: approval, "reuse \(secret.reuse) s to \(reuse) s, \(detail)")
      }
    }
  }

  /// With a `firstLine`, a secret that starts with another stays.
  package func delete(
    _ name: String, firstLine: [UInt8]?, of owner: Owner, given presence: consuming Presence?,
    detail: AuditDetail
  ) throws {
    let approval = Approval(presence, for: owner)
    guard let protection = try items.protection(name, of: owner) else { throw items.notFound(name) }
    try protection.allowChange(by: approval?.method)
    if let firstLine {
      // The answer confirms a guess, so it takes what reading takes.
      try protection.allowUse(by: approval?.method)
      let line = try content(of: secret(named: name, of: owner)).prefix { $0 != UInt8(ascii: "\n") }
      guard secretsMatch(Array(line), firstLine) else {
        throw Refusal(.notFound, "The secret \(name) has another value by now, and so stays.")
      }
    }
    try replaceSecret(name, of: owner) { try audit(.secretDeleted, name, of: owner, by: approval, detail) }
  }

  package func fingerSecrets(of owner: Owner) throws -> [String] { try items.fingerItems(of: owner) }

  package func invalidateFingerSecrets(of owner: Owner) throws {
    try items.invalidateFingerItems(of: owner)
    recount()
  }

  /// Call this after removing secrets from the vault by another way.
  package func recount() { usage = [:] }

  /// Removes a secret and runs `body`, in one transaction that fails if it leaves the owner over a limit.
  private func replaceSecret(_ name: String, of owner: Owner, _ body: () throws -> Void) throws {
    let (vault, kinds) = (store.vault, [items.contentKind(.owner), items.contentKind(.finger)])
    func footprint() throws -> (count: Int, bytes: Int) {
      try (
        vault.has(owner, kind: items.kind, name: name) ? 1 : 0,
        kinds.reduce(0) { try $0 + (vault.size(owner, kind: $1, name: name) ?? 0) }
      )
    }
    var total =
      try usage[owner]
      ?? (
        vault.total(of: owner, kind: items.kind).count,
        kinds.reduce(0) { try $0 + vault.total(of: owner, kind: $1).bytes }
      )
    usage[owner] = total
    try store.durably {
      let before = try footprint()
      try items.remove(name, of: owner)
      try body()
      let after = try footprint()
      total = (total.count + after.count - before.count, total.bytes + after.bytes - before.bytes)
      guard after.count == 0 || total.count <= ItemLimits.secrets && total.bytes <= ItemLimits.allSecrets
      else {
        throw Refusal(
          .limitReached,
          "A user may have \(ItemLimits.secrets) secrets, of \(ItemLimits.allSecrets >> 20) MiB together. Delete some."
        )
      }
    }
    usage[owner] = total
  }

  private func secret(_ name: String, _ label: StoredSecret.Label, of owner: Owner) throws -> StoredSecret {
    StoredSecret(
      owner: owner, name: name, isUsable: try items.isUsable(name, label.policy, of: owner), label: label)
  }

  private func content(of secret: StoredSecret) throws -> [UInt8] {
    let record = try store.vault.record(
      of: secret.owner, kind: items.contentKind(secret.policy), name: secret.name)
    guard let content = record?.content else { throw items.tampered(secret.name) }
    return content
  }

  private func audit(
    _ type: AuditType, _ name: String, of owner: Owner, by approval: Approval?, _ detail: AuditDetail
  )
    throws
  {
    guard let approval else {
      return try store.audit.record(
        type, user: owner.name, detail: "\(name, as: .item), \(detail)", burst: Self.unattendedEntries)
    }
    try store.audit.record(type, user: owner.name, detail: "\(name, as: .item), \(approval.how), \(detail)")
  }
}
