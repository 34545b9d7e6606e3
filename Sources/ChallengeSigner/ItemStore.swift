import BiodAuthCore
import BiodProtocol

/// What is known of an item without opening it.
protocol ItemLabel {
  init?(bytes: [UInt8])
  var bytes: [UInt8] { get }
  var policy: Policy { get }
}

/// How one kind of item, keys or secrets, is stored in the vault.
///
/// An item is two records: a label, which may be read freely, and its content, which is opened only for
/// a `Presence`. The content of a `finger` item is a kind of its own, so enrolling a finger can destroy
/// all of those without opening anything. The labels stay, to say what happened.
struct ItemStore<Label: ItemLabel> {
  let store: Store
  /// "key" or "secret"
  let kind: String

  func contentKind(_ policy: Policy) -> String {
    "\(kind) content" + (policy == .finger ? ", by finger" : "")
  }

  func label(_ name: String, of owner: Owner) throws -> Label? {
    try store.vault.record(of: owner, kind: kind, name: name).map { record in
      guard let label = decode(record) else { throw tampered(name) }
      return label
    }
  }

  /// Leaves out those that were tampered with.
  func labels(of owner: Owner, prefix: String = "", after: String = "", limit: Int = .max) throws -> (
    found: [(String, Label)], last: String?
  ) {
    let records = try store.vault.records(
      of: owner, kind: kind, startingWith: prefix, after: after, limit: limit)
    let found = records.compactMap { record in decode(record).map { (record.name, $0) } }
    return (found, records.count == limit ? records.last?.name : nil)
  }

  func put(_ label: Label, named name: String, for owner: Owner) throws {
    guard (1...ItemLimits.name).contains(name.utf8.count), name.printable.trimmed == name else {
      throw Refusal(
        .invalidInput,
        Phrase("A name is 1 to \(ItemLimits.name) bytes of plain text, with no space at either end."))
    }
    try store.vault.put(label.bytes, for: owner, kind: kind, name: name)
  }

  func remove(_ name: String, of owner: Owner) throws {
    for kind in [kind, contentKind(.owner), contentKind(.finger)] {
      try store.vault.remove(for: owner, kind: kind, name: name)
    }
  }

  func isUsable(_ name: String, _ policy: Policy, of owner: Owner) throws -> Bool {
    try policy != .finger || store.vault.has(owner, kind: contentKind(.finger), name: name)
  }

  /// Nil if there is no such item.
  func protection(_ name: String, of owner: Owner) throws -> Protection? {
    try store.vault.record(of: owner, kind: kind, name: name).map { record in
      let policy = decode(record)?.policy
      let isUsable = try policy.map { try self.isUsable(name, $0, of: owner) } ?? true
      return Protection(item: "\(kind) \(name)", policy: policy, isUsable: isUsable)
    }
  }

  func fingerItems(of owner: Owner) throws -> [String] {
    try store.vault.names(of: owner, kind: contentKind(.finger))
  }

  func invalidateFingerItems(of owner: Owner) throws {
    let names = try fingerItems(of: owner)
    guard !names.isEmpty else { return }
    try store.vault.removeAll(of: owner, kind: contentKind(.finger))
    let detail: AuditDetail = "\(names.count) of kind \(kind): \(names.prefix(20).joined(separator: ", "))"
    try store.audit.record(.itemsInvalidated, user: owner.name, detail: detail)
  }

  func notFound(_ name: String) -> Refusal {
    Refusal(
      .notFound, "There is no \(kind) called \(name.prefix(ItemLimits.name)). See: biodctl \(kind) list")
  }

  func tampered(_ name: String) -> Refusal {
    let remedy =
      kind == "key" && name == ChallengeSigner.deviceKey
      ? "forget, which removes all your keys and secrets, and enrol again"
      : "\(kind) delete --with password NAME"
    return Refusal(.tampered, "The stored \(kind) \(name) was altered. Run: biodctl \(remedy)")
  }

  private func decode(_ record: Vault.Record) -> Label? { record.content.flatMap(Label.init(bytes:)) }
}

extension Policy {
  /// As it is stored.
  var byte: UInt8 {
    switch self {
    case .owner: 0
    case .finger: 1
    case .open: 2
    }
  }

  init?(byte: UInt8?) {
    guard let policy = Self.allCases.first(where: { $0.byte == byte }) else { return nil }
    self = policy
  }
}
