import BiodAuthCore
import BiodPresence
import BiodProtocol

/// Users' secrets. A nil `Presence` is nobody having been asked, which is enough only for an `open` one.
package final class Keychain {
  private struct Label: ItemLabel {
    let policy: Policy

    init(policy: Policy) { self.policy = policy }

    init?(bytes: [UInt8]) {
      guard let policy = Policy(byte: bytes.first) else { return nil }
      self.policy = policy
    }

    var bytes: [UInt8] { [policy.byte] }
  }

  private static let pageSize = 200
  /// What needs no presence can be done without end, so only this much of it in ten minutes is audited.
  static let unattendedEntries = 100

  private let store: Store
  private let items: ItemStore<Label>
  /// Counted once and then kept up, so that storing a secret does not get slower with their number.
  private var usage: [Owner: (count: Int, bytes: Int)] = [:]

  package init(store: Store) {
    self.store = store
    items = ItemStore(store: store, kind: "secret")
  }

  package func info(_ name: String, of owner: Owner) throws -> SecretInfo {
    guard let label = try items.label(name, of: owner) else { throw items.notFound(name) }
    return try info(name, label, of: owner)
  }

  package func list(of owner: Owner, after: String?) throws -> SecretPage {
    let page = try items.labels(of: owner, after: after ?? "", limit: Self.pageSize)
    return SecretPage(secrets: try page.found.map { try info($0, $1, of: owner) }, next: page.last)
  }

  /// Nil if there is no such secret.
  package func protection(of name: String, of owner: Owner) throws -> Protection? {
    try items.protection(name, of: owner)
  }

  package func value(of name: String, of owner: Owner, given presence: consuming Presence?, detail: String)
    throws -> [UInt8]
  {
    let method = AuthMethod(of: presence, for: owner)
    let info = try info(name, of: owner)
    try Protection(of: info).allowUse(by: method)
    guard
      let value = try store.vault.record(of: owner, kind: items.contentKind(info.policy), name: name)?.content
    else {
      throw items.tampered(name)
    }
    try audit(.secretReleased, name, of: owner, by: method, detail)
    return value
  }

  /// A nil `policy` keeps that of the secret being overwritten, so that it is never weakened by omission.
  package func set(
    _ value: [UInt8], named name: String, policy: Policy?, for owner: Owner,
    given presence: consuming Presence?,
    detail: String
  ) throws {
    let method = AuthMethod(of: presence, for: owner)
    let old = try items.protection(name, of: owner)
    try old?.allowChange(by: method)
    let policy = policy ?? old?.policy ?? .owner
    try replaceSecret(name, of: owner) {
      try items.put(Label(policy: policy), named: name, for: owner)
      try store.vault.put(value, for: owner, kind: items.contentKind(policy), name: name)
      try audit(.secretStored, name, of: owner, by: method, "policy \(policy.rawValue), \(detail)")
    }
  }

  package func delete(_ name: String, of owner: Owner, given presence: consuming Presence?, detail: String)
    throws
  {
    let method = AuthMethod(of: presence, for: owner)
    guard let protection = try items.protection(name, of: owner) else { throw items.notFound(name) }
    try protection.allowChange(by: method)
    try replaceSecret(name, of: owner) { try audit(.secretDeleted, name, of: owner, by: method, detail) }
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

  private func info(_ name: String, _ label: Label, of owner: Owner) throws -> SecretInfo {
    SecretInfo(name: name, policy: label.policy, usable: try items.isUsable(name, label.policy, of: owner))
  }

  private func audit(
    _ type: AuditType, _ name: String, of owner: Owner, by method: AuthMethod?, _ detail: String
  ) throws {
    guard let method else {
      return try store.audit.record(
        type, user: owner.name, detail: "\(name), \(detail)", burst: Self.unattendedEntries)
    }
    try store.audit.record(type, user: owner.name, detail: "\(name), \(method.rawValue), \(detail)")
  }
}

extension Protection {
  package init(of secret: SecretInfo) {
    self.init(item: "secret \(secret.name)", policy: secret.policy, isUsable: secret.usable)
  }
}
