import BiodAuthCore
import BiodEventLoop
import BiodPosix

/// The part of a change to a user's records that is too long for one transaction, since logins would wait for
/// it. A change does this part first, and then all that is left in its own transaction. For most users it is
/// empty, and so the change is made whole or not at all.
struct Steps: Sendable {
  /// The most that one step takes, though it always takes one item.
  private static let limit = (records: 128, bytes: 256 << 10)

  fileprivate private(set) var all: [[Vault.Entry]] = []

  /// `records` are in order of name. Those that share a name may be one item, and stay together.
  init(_ records: [Vault.Entry]) {
    var (step, bytes) = ([Vault.Entry](), 0)
    for record in records {
      let isFull = step.count >= Self.limit.records || bytes >= Self.limit.bytes
      if isFull, step.last.map({ Name($0.name) }) != Name(record.name) {
        all.append(step)
        (step, bytes) = ([], 0)
      }
      step.append(record)
      bytes += record.size
    }
  }

  var isEmpty: Bool { all.isEmpty }
  var records: [Vault.Entry] { all.flatMap { $0 } }
}

extension Authority {
  /// Reads on another thread, where `plan` runs too.
  func plan(
    over owners: [Owner], _ plan: @escaping @Sendable (_ records: [Vault.Entry]) throws -> Steps
  ) async throws -> Steps {
    try await keyFile.database.onOwnConnection { try plan(owners.flatMap(SealedStore($0).entries)) }
  }

  /// Runs to the end even if the caller leaves. `first` commits before any step, and is skipped if there are none.
  func take(
    _ steps: Steps, first: @escaping @Loop () throws -> Void = {},
    change: @escaping @Loop ([Vault.Entry]) throws -> Void
  ) async throws {
    guard !steps.isEmpty else { return }
    let database = keyFile.database
    try await uncancellable { [self] in
      // The gate keeps a restore from putting another store in this one's place.
      try await keyFile.gate.pass {
        try store.durably(first)
        for step in steps.all {
          try await database.inBackground {
            defer { keychain.recount() }
            try database.transaction(durable: false) { try change(step) }
          }
        }
      }
    }
  }
}
