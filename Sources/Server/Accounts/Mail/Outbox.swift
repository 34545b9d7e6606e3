import BiodAuthCore
import BiodPosix
import BiodSQL
import Dispatch

package enum Delivery: Sendable {
  case sent, postponed
  /// Trying again would not help.
  case refused
}

extension Records {
  func post(_ letter: Letter) throws {
    try save(letter, "letter", letter.id, of: .server)
    try database.run("INSERT INTO outbox VALUES (?, ?, 0)", [.text(letter.id), .time(now)])
    progress.hasPosted = true
  }

  fileprivate func nextDue() throws -> (name: String, tries: Int64)? {
    let sql = "SELECT name, tries FROM outbox WHERE due <= ? ORDER BY due LIMIT 1"
    return try database.query(sql, [.time(now)]) { ($0.text(0), max(0, min($0.integer(1), 1000))) }.first
  }

  fileprivate func postpone(_ name: String, by seconds: Int64, tries: Int64) throws {
    try database.run(
      "UPDATE outbox SET due = ?, tries = ? WHERE name = ?",
      [.time(now.adding(seconds: seconds)), .integer(tries), .text(name)])
  }

  fileprivate func removeLetter(_ name: String) throws {
    try vault.remove(for: .server, kind: "letter", name: name)
    try database.run("DELETE FROM outbox WHERE name = ?", [.text(name)])
  }
}

/// Mail that is yet to be sent. A letter is written in the transaction that causes it, and is tried until it expires
/// or its account is deleted.
package struct Outbox: Sendable {
  /// How long `send` may take. The letter is kept from other instances for twice that.
  package static let sendingSeconds: Int64 = 30

  let store: AccountStore

  /// Returns when this instance may have queued a letter, or after a second, for retries and others' letters.
  package func waitForMail() { _ = store.mailQueued.wait(timeout: .now() + 1) }

  /// Gives one letter that is due to `send`. False if none was due.
  package func deliverNext(_ send: (Letter) -> Delivery) throws -> Bool {
    guard try store.read(for: .server, { try $0.nextDue() }) != nil else { return false }
    let claimed = try store.write(for: .server, durable: false) { records -> (Letter, Int64)? in
      guard let (name, tries) = try records.nextDue() else { return nil }
      let letter: Letter? = try records.loadOrReport("letter", name)
      guard let letter, records.now < letter.expiry else {
        try records.removeLetter(name)
        try records.audit(.mailAbandoned, letter?.account, "after \(tries) tries")
        return nil
      }
      guard try letter.account.map(records.hasAccount) != false else {
        try records.removeLetter(name)
        return nil
      }
      try records.postpone(name, by: 2 * Self.sendingSeconds, tries: tries + 1)
      return (letter, tries + 1)
    }
    guard let (letter, tries) = claimed else { return true }
    let delivery = send(letter)
    try store.write(for: .server) { records in
      if delivery == .postponed {
        return try records.postpone(letter.id, by: 1 << min(tries - 1, 6), tries: tries)
      }
      try records.removeLetter(letter.id)
      if delivery == .refused {
        try records.audit(.mailAbandoned, letter.account, "the mail server refused it")
      }
    }
    return true
  }

  package func lettersWaiting() throws -> Int64 {
    try store.read(for: .server) {
      try $0.database.query("SELECT count(*) FROM outbox") { $0.integer(0) }.first ?? 0
    }
  }
}
