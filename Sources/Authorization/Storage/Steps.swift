import BiodAuthCore
import BiodEventLoop
import BiodPosix

/// The part of a change to a user's records that does not fit in the change's own transaction, since logins would
/// wait for it. For most users there is none, and so the change is made whole or not at all.
struct Steps: Sendable {
  /// The most that one step takes, though it always takes one item.
  private static let limit = (records: 128, bytes: 256 << 10)

  fileprivate private(set) var all: [[Vault.Entry]] = []

  /// `records` are in order of name. Those that share a name may be one item, and stay together. The last few are
  /// in no step: they are left for the change's own transaction.
  init(_ records: [Vault.Entry] = []) {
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
  var names: [String] { all.flatMap { $0.map(\.name) } }
}

/// A change that may have `Steps`. Other requests are served between its parts, so each part makes its own checks.
@Loop struct LongChange {
  let plan: @Loop () async throws -> Steps
  /// Runs at once if there are steps, since those may have to wait for a backup.
  var revoke: @Loop () throws -> Void = {}
  /// Commits before the first step, if there is one.
  var begin: @Loop (Steps) throws -> Void = { _ in }
  let step: @Loop ([Vault.Entry]) throws -> Void
  /// Does all that is left.
  let finish: @Loop () throws -> Void
}

extension Authority {
  /// Lists the records, and runs `choose`, on another thread.
  func steps(over owners: [Owner], choose: @escaping @Sendable ([Vault.Entry]) throws -> [Vault.Entry])
    async throws -> Steps
  {
    try await keyFile.database.onOwnConnection { try Steps(choose(owners.flatMap(SealedStore($0).entries))) }
  }

  /// Once it has begun, it runs to the end even if the caller leaves.
  func make(_ change: LongChange) async throws {
    guard try await !change.plan().isEmpty else { return try change.finish() }
    try change.revoke()
    let database = keyFile.database
    // The gate keeps out a backup and a restore. One may have come first, so this plans again.
    try await keyFile.gate.pass {
      try await uncancellable { [store, keychain] in
        let steps = try await change.plan()
        if !steps.isEmpty { try store.durably { try change.begin(steps) } }
        for step in steps.all {
          try await database.inBackground {
            defer { keychain.recount() }
            try database.transaction(durable: false) { try change.step(step) }
          }
        }
        try change.finish()
      }
    }
  }
}
