import BiodAccountProtocol
import BiodAuthCore
import BiodPosix
import BiodSQL
import BiodSodium
import Dispatch
import Synchronization

/// A refusal that keeps what its transaction has written: an audit entry, a counted failure, a spent link.
struct Recorded: Error {
  let problem: Problem
}

/// The database, for any number of threads. Reads run side by side and wait for no write. Writes run one at a
/// time across all instances, which is what makes each challenge, token and attempt count once.
package final class AccountStore: Sendable {
  let clock: @Sendable () -> Timestamp
  private let folder: String
  let writer: Pool<StoreConnection>
  private let readers: Pool<StoreConnection>
  /// Since the last probe that passed.
  package let hasWriteFailed: Atomic<Bool> = Atomic(false)
  /// Signalled once a letter has been committed.
  let mailQueued = DispatchSemaphore(value: 0)

  /// `folder` holds the master key. Without `upgrades`, the store is good only for a backup.
  init(
    folder: String, readers count: Int, upgrades: Bool, clock: @escaping @Sendable () -> Timestamp,
    connect: () throws -> any Database
  ) throws {
    (self.folder, self.clock) = (folder, clock)
    let (files, newestKeys) = (KeyFiles(folder: folder), Lock<Keys?>(nil))
    let all = try (0...count).map { _ in
      try StoreConnection(connect(), files: files, newestKeys: newestKeys, clock: clock)
    }
    if let lock = try Files.claimFolder(folder, mode: 0o700) {
      try withExtendedLifetime(lock, all[0].settleKeyFiles)
    }
    (writer, readers) = (Pool([all[0]]), Pool(Array(all.dropFirst())))
    if upgrades, try !read(for: .server, { try $0.isUpgraded() }) {
      try write(for: .server) { try $0.upgrade() }
      dropHistory()
    }
  }

  /// `body` must not write. If it meets a record that does not open, it is run again as a write.
  func read<Result>(for requester: Requester, _ body: (Records) throws -> Result) throws -> Result {
    do {
      return try readers.with { connection in
        try connection.useNewestKeys()
        do { return try body(Records(connection, for: requester, at: clock())) } catch {
          // Just after a rotation, no token matches and no record opens.
          guard error is Problem || error is Vault.Altered else { throw error }
          let keys = connection.keys
          try connection.renewKey()
          guard connection.keys !== keys else { throw error }
          return try body(Records(connection, for: requester, at: clock()))
        }
      }
    } catch is Vault.Altered {
      return try write(for: requester, body)
    }
  }

  /// Commits all of `body`, or none of it unless it throws `Recorded`. A record that does not open locks
  /// its account.
  func write<Result>(for requester: Requester, durable: Bool = true, _ body: (Records) throws -> Result)
    throws -> Result
  {
    try writer.with { connection in
      let outcome: Swift.Result<Result, Problem>
      var hasPosted = false
      do {
        outcome = try connection.transaction(durable: durable) {
          let records = Records(connection, for: requester, at: clock())
          defer { hasPosted = records.progress.hasPosted }
          do { return .success(try body(records)) } catch let refusal as Recorded {
            return .failure(refusal.problem)
          }
        }
      } catch let error as DatabaseError where !error.isBusy {
        hasWriteFailed.store(true, ordering: .relaxed)
        throw error
      } catch let altered as Vault.Altered {
        try connection.transaction(durable: true) {
          try Records(connection, for: requester, at: clock()).raiseAlarm(altered)
        }
        throw Problem.accountLocked
      }
      if hasPosted { mailQueued.signal() }
      return try outcome.get()
    }
  }

  /// Throws unless the database answers, and this instance has its master key.
  package func probe() throws { try readers.with { try $0.renewKey() } }

  /// Throws if nothing can be stored, as on a full disk or a standby. False if other writes were in the way.
  package func probeWriting() throws -> Bool {
    // A disk that has refused a sign-in may still have room for a few bytes.
    let size = hasWriteFailed.load(ordering: .relaxed) ? 128 << 10 : 16
    do {
      try write(for: .server) {
        try $0.database.run(
          "INSERT INTO probe VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET filler = excluded.filler",
          [.blob(randomBytes(size))])
      }
    } catch {
      guard error is Problem || (error as? DatabaseError)?.isBusy == true else { throw error }
      return false
    }
    hasWriteFailed.store(false, ordering: .relaxed)
    return true
  }

  /// So that a key which has just been destroyed is not left in SQLite's log. If a backup is reading, the next
  /// writes replace it there.
  func dropHistory() { try? writer.with { try $0.database.dropHistory() } }

  /// For long work: it calls `step` until that gives false, or `limit` times, and after each leaves the database
  /// to other writes for as long as it took. Returns whether the work is done.
  @discardableResult
  func inSteps(limit: Int = .max, _ step: (StoreConnection) throws -> Bool) throws -> Bool {
    for _ in 0..<limit {
      let start = ContinuousClock.now
      guard try writer.with(step) else { return true }
      let next = ContinuousClock.now + min(.now - start, .milliseconds(100))
      // Or else the request whose commit fills SQLite's log would have to copy all that the steps have written.
      try? readers.with { try $0.database.copyLog() }
      sleepThread(for: max(.zero, next - .now))
    }
    return false
  }

  /// Keeps the master key as it is, but for what `body` does to it.
  func holdingKey<Result>(_ body: (StoreConnection) throws -> Result) throws -> Result {
    try holdingFolder { try writer.with(body) }
  }

  func holdingFolder<Result>(_ body: () throws -> Result) throws -> Result {
    guard let lock = try Files.claimFolder(folder, mode: 0o700) else { throw Problem.folderInUse }
    return try withExtendedLifetime(lock) { try body() }
  }
}

extension Problem {
  static let folderInUse: Problem = Problem(
    .unavailable,
    "A rotation, a backup or a check of the audit log is under way. Try again when it has ended.")
}
