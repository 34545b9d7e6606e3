import Accounts
import Posix
import Postgres
import SQLite

/// Where the accounts are: SQLite in the state folder, or PostgreSQL. The master key is in the folder either way.
package struct Storage: Sendable {
  private static let fileName = "accounts.db"

  package let folder: String
  private let postgresURL: String?

  package init(folder: String, postgresURL: String?) {
    (self.folder, self.postgresURL) = (folder, postgresURL)
  }

  package func open(readers: Int, clock: @escaping @Sendable () -> Timestamp) throws -> AccountStore {
    try Files.makeFolder(folder, mode: 0o700)
    return try AccountStore(folder: folder, readers: readers, clock: clock) { migrations in
      if let postgresURL { return try PostgresDatabase(url: postgresURL, migrations: migrations) }
      return try SQLiteDatabase(
        path: "\(folder)/\(Self.fileName)", migrations: migrations, patience: .seconds(5))
    }
  }

  /// For an operator's command, which makes no store where there is none.
  package func openExisting(_ settings: Settings) throws -> Accounts {
    guard Files.exists(folder + "/master.key") else {
      throw Problem(.notFound, "\(folder) has no master.key. Name the server's folder with --state.")
    }
    return Accounts(
      store: try open(readers: 1, clock: Timestamp.now), policy: try settings.policy(origins: []))
  }

  /// Saves one moment of the database, and its key, in a folder that is there and empty.
  package func backUp(_ accounts: Accounts, to target: String) throws {
    try accounts.backUp(to: target) { database in
      let name = postgresURL == nil ? Self.fileName : "accounts.pgdump"
      let partial = "\(target)/\(name).new"
      if let postgresURL {
        let dump = try ThisProcess.start(
          ["pg_dump", "--no-password", "--format=custom", "--file", partial],
          adding: PostgresDatabase.environment(for: postgresURL))
        guard dump() else { throw DatabaseError("pg_dump failed, and \(target) is no backup") }
      } else {
        try database.run("VACUUM INTO ?", [.text(partial)])
      }
      try Files.flush(partial)
      try Files.renameDurably(name + ".new", to: name, in: target)
    }
  }
}
