import BiodReports
import FoundationEssentials

/// Records that a committed change has removed, or given to an heir, and that are still in their old rows.
///
/// A user may have 256 MiB of secrets, and logins cannot wait for those to be overwritten. So the change commits
/// with one sealed row that names them. From then on nobody can read or write those kinds of either owner's
/// records, until the daemon has swept the last. It goes on with that after a restart.
struct Sweep: Codable {
  fileprivate static let kind = "sweep"
  /// The most that one step takes, though it always takes one record.
  fileprivate static let step = (records: 512, bytes: Int64(1 << 20))

  let owner: Owner
  let kinds: [String]
  let heir: Owner?

  fileprivate func involves(_ other: Owner) -> Bool { other == owner || other == heir }

  fileprivate func overlaps(_ other: Sweep) -> Bool {
    involves(other.owner) || other.heir.map(involves) == true
  }
}

extension Vault {
  private static let busy = Refusal(
    .unavailable, "This user's secrets and passkeys are still being moved or removed. Try again in a moment.")

  /// Removes all of an owner's records, or seals them to `heir`, who must have none of the same kind and name. One
  /// that did not open before does not open after. Call this in a transaction.
  package func empty(_ owner: Owner, into heir: Owner? = nil) throws {
    // What a login reads is never left for later. There are few such records.
    func isForLogin(_ kind: String) -> Bool { kind == "credential" || kind.hasPrefix("key") }
    let kinds = try kinds(of: owner)
    let rest = Sweep(owner: owner, kinds: kinds.filter { !isForLogin($0) }, heir: heir)
    // While records are on their way, the rows do not say who has what.
    guard try !sweeps().contains(where: { $0.sweep.heir != nil && $0.sweep.overlaps(rest) }) else {
      throw Self.busy
    }
    while try !takeStep(of: Sweep(owner: owner, kinds: kinds.filter(isForLogin), heir: heir)) {}
    try begin(rest)
  }

  /// Call this in a transaction.
  package func removeAll(of owner: Owner, kind: String) throws {
    try begin(Sweep(owner: owner, kinds: [kind], heir: nil))
  }

  package func isSweeping(_ owner: Owner) throws -> Bool {
    try sweeps().contains { $0.sweep.involves(owner) }
  }

  /// A step of a few milliseconds, in a transaction of its own. Returns false once there is nothing to sweep.
  package func continueSweeping() throws -> Bool {
    guard let (name, sweep) = try sweeps().first else {
      mayBeSweeping = false
      return false
    }
    try database.transaction(durable: false) {
      if try takeStep(of: sweep) { try remove(for: .store, kind: Sweep.kind, name: name) }
    }
    return true
  }

  /// Call this when the database has been opened, or replaced.
  package func lookForSweeps() { mayBeSweeping = (try? names(of: .store, kind: Sweep.kind).isEmpty) != true }

  func requireSwept(_ owner: Owner, kind: String) throws {
    guard mayBeSweeping, owner != .store else { return }
    if try sweeps().contains(where: { $0.sweep.involves(owner) && $0.sweep.kinds.contains(kind) }) {
      throw Self.busy
    }
  }

  /// The first step is part of the change itself, and for most users it is the last.
  private func begin(_ sweep: Sweep) throws {
    let earlier = try sweeps()
    if !earlier.contains(where: { $0.sweep.overlaps(sweep) }), try takeStep(of: sweep) { return }
    mayBeSweeping = true
    // Longer than the last name, and so after it.
    let name = (earlier.last?.name ?? "") + "."
    try put(Array(JSONEncoder().encode(sweep)), for: .store, kind: Sweep.kind, name: name)
  }

  /// Oldest first.
  private func sweeps() throws -> [(name: String, sweep: Sweep)] {
    guard mayBeSweeping else { return [] }
    return try records(of: .store, kind: Sweep.kind).compactMap { record in
      try record.content.map { (record.name, try JSONDecoder().decode(Sweep.self, from: Data($0))) }
    }
  }

  /// Returns whether that was the last.
  private func takeStep(of sweep: Sweep) throws -> Bool {
    let sql = "SELECT rowid, name, length(box) FROM sealed WHERE \(Self.ofKind) LIMIT \(Sweep.step.records)"
    var (taken, bytes) = (Set<Int64>(), Int64(0))
    for kind in sweep.kinds {
      while case let page = try database.query(
        sql, sweep.owner.columns + [.text(kind)],
        { (row: $0.integer(0), name: $0.text(1), size: $0.integer(2)) }),
        !page.isEmpty
      {
        for record in page {
          guard taken.count < Sweep.step.records, bytes < Sweep.step.bytes else { return false }
          guard taken.insert(record.row).inserted else { throw database.damagedIndex }
          bytes += record.size
          try take(row: record.row, kind: kind, name: record.name, in: sweep)
        }
      }
    }
    return true
  }

  private func take(row: Int64, kind: String, name: String, in sweep: Sweep) throws {
    guard let heir = sweep.heir else {
      return try database.run("DELETE FROM sealed WHERE rowid = ?", [.integer(row)])
    }
    let box =
      try database.query("SELECT box FROM sealed WHERE rowid = ?", [.integer(row)]) { $0.blob(0) }.first ?? []
    let moved = withEitherKey {
      $0.reseal(box, binding(sweep.owner, kind, name), under: key, as: binding(heir, kind, name))
    }
    try database.run(
      #"UPDATE sealed SET "user" = ?, uid = ?, box = ? WHERE rowid = ?"#,
      heir.columns + [.blob(moved ?? box), .integer(row)])
  }
}
