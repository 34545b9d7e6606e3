import AccountProtocol
import AuthCore
import Posix
import SQL

/// A refusal that keeps what its transaction has written: an audit entry, a counted failure, a spent link.
struct Recorded: Error {
  let problem: Problem
}

/// The database, for any number of threads. Reads run side by side and wait for no write. Writes run one at a
/// time across all instances, which is what makes each challenge, token and attempt count once.
package final class AccountStore: Sendable {
  package typealias Connect = (_ migrations: [String]) throws -> any Database

  let clock: @Sendable () -> Timestamp
  private let folder: String
  private let writer: Pool<Connection>
  private let readers: Pool<Connection>

  /// `folder` holds the master key.
  package init(
    folder: String, readers count: Int, clock: @escaping @Sendable () -> Timestamp, connect: Connect
  ) throws {
    (self.folder, self.clock) = (folder, clock)
    let all = try (0...count).map { _ in
      try Connection(connect(Schema.migrations), files: KeyFiles(folder: folder), clock: clock)
    }
    if let lock = try Files.claimFolder(folder, mode: 0o700) {
      try withExtendedLifetime(lock, all[0].settleKeyFiles)
    }
    (writer, readers) = (Pool([all[0]]), Pool(Array(all.dropFirst())))
  }

  /// `body` must not write. If it meets a record that does not open, it is run again as a write.
  func read<Result>(for caller: Caller, _ body: (Records) throws -> Result) throws -> Result {
    do {
      return try readers.with { connection in
        do { return try body(Records(connection, for: caller, at: clock())) } catch let altered
          as Vault.Altered
        {
          try connection.renewKey()
          throw altered
        }
      }
    } catch is Vault.Altered {
      return try write(for: caller, body)
    }
  }

  /// Commits all of `body`, or none of it unless it throws `Recorded`. A record that does not open locks
  /// its account.
  func write<Result>(for caller: Caller, durable: Bool = true, _ body: (Records) throws -> Result) throws
    -> Result
  {
    try writer.with { connection in
      let outcome: Swift.Result<Result, Problem>
      do {
        outcome = try connection.transaction(durable: durable) {
          do { return .success(try body(Records(connection, for: caller, at: clock()))) } catch let refusal
            as Recorded
          {
            return .failure(refusal.problem)
          }
        }
      } catch let altered as Vault.Altered {
        try connection.transaction(durable: true) {
          try Records(connection, for: caller, at: clock()).raiseAlarm(altered)
        }
        throw Problem.accountLocked
      }
      return try outcome.get()
    }
  }

  func probe() throws { try readers.with { try $0.renewKey() } }

  /// Keeps the master key as it is, but for what `body` does to it.
  func holdingKey<Result>(_ body: (Connection) throws -> Result) throws -> Result {
    guard let lock = try Files.claimFolder(folder, mode: 0o700) else {
      throw Problem(
        .unavailable,
        "A rotation, a backup or a check of the audit log is under way. Try again when it has ended.")
    }
    return try withExtendedLifetime(lock) { try writer.with(body) }
  }
}
