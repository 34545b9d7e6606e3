import BiodAuthCore

enum Schema {
  /// Never edit a released entry: add one. Whatever is personal or secret is in `sealed`, and not here.
  /// `session` keeps its rowid: with rows that wide in its inner pages, its tree would be twice as deep.
  static let migrations: [String] = [
    SealedStore.migrations[0],
    """
    CREATE TABLE account (id TEXT PRIMARY KEY, created INTEGER NOT NULL, locked INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE handle (digest BLOB PRIMARY KEY, account TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX handle_by_account ON handle (account);
    CREATE TABLE session (
      id TEXT NOT NULL PRIMARY KEY, account TEXT NOT NULL, device TEXT NOT NULL, method TEXT NOT NULL,
      started INTEGER NOT NULL, used INTEGER NOT NULL, ended INTEGER NOT NULL, ending TEXT NOT NULL,
      access BLOB NOT NULL, access_until INTEGER NOT NULL, previous BLOB NOT NULL, previous_until INTEGER NOT NULL,
      family BLOB NOT NULL, refresh BLOB NOT NULL);
    CREATE INDEX session_by_account ON session (account, ended);
    CREATE INDEX session_by_age ON session (ended, used);
    CREATE TABLE challenge (nonce BLOB PRIMARY KEY, device TEXT NOT NULL, expires INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX challenge_by_age ON challenge (expires);
    CREATE TABLE attempt (digest BLOB PRIMARY KEY, failures INTEGER NOT NULL, last INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX attempt_by_age ON attempt (last);
    CREATE TABLE ticket (name TEXT PRIMARY KEY, expires INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX ticket_by_age ON ticket (expires);
    CREATE TABLE outbox (name TEXT PRIMARY KEY, due INTEGER NOT NULL, tries INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX outbox_by_turn ON outbox (due)
    """,
    // `Upgrade.swift` has the part of this step that takes the key. A time has 13 digits.
    """
    ALTER TABLE session ADD COLUMN previous_refresh BLOB NOT NULL DEFAULT '';
    ALTER TABLE session ADD COLUMN seed BLOB NOT NULL DEFAULT '';
    ALTER TABLE session ADD COLUMN proof_age INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE session ADD COLUMN lasting INTEGER NOT NULL DEFAULT 0;
    DROP INDEX session_by_age;
    CREATE INDEX session_by_age ON session (ended, lasting, used);
    ALTER TABLE attempt ADD COLUMN times TEXT NOT NULL DEFAULT '';
    UPDATE attempt SET times = substr(
      last || ' ' || last || ' ' || last || ' ' || last || ' ' || last, 1, CAST(14 * failures AS INT));
    ALTER TABLE attempt DROP COLUMN failures;
    CREATE TABLE probe (id INTEGER PRIMARY KEY, filler BLOB NOT NULL)
    """,
    // Only sealed records change. An earlier server would drop what it does not know of them, so it must refuse.
    "SELECT 1",
  ]
}
