import BiodSQLite
import Testing

struct TransactionTests {
  @Test func nothingIsCommittedAfterSQLiteHasRolledBackByItself() throws {
    let database = try SQLiteDatabase(path: ":memory:", migrations: ["CREATE TABLE t (n INTEGER UNIQUE)"])
    #expect(throws: DatabaseError.self) {
      try database.transaction(durable: true) {
        try database.run("INSERT INTO t VALUES (1)")
        try? database.run("INSERT OR ROLLBACK INTO t VALUES (1)")
        try? database.run("INSERT INTO t VALUES (2)")
        try database.transaction(durable: false) { try database.run("INSERT INTO t VALUES (3)") }
      }
    }
    try database.transaction(durable: true) { try database.run("INSERT INTO t VALUES (4)") }
    #expect(try database.query("SELECT n FROM t") { $0.integer(0) } == [4])
  }
}
