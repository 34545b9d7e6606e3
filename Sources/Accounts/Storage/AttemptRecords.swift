import AuthCore
import SQL

/// What attempts are counted against. It need not be anything that exists.
enum Tally {
  case password(email: String)
  /// Passwords that came with a device's signature, which strangers' guesses must not hold up.
  case secondStep(device: String)
  case mail(Mailbox)

  var device: String { if case .secondStep(let device) = self { device } else { "" } }

  static let window: Int64 = 15 * 60
  fileprivate static let limit = AttemptLimit(forgetsAfter: window) { $0 >= 5 ? window : 0 }
}

extension Records {
  /// Counts one attempt, unless there have been five. Then it returns how many seconds are left to wait.
  func count(_ tally: Tally) throws -> Int? {
    let sql = "SELECT failures, last FROM attempt WHERE digest = ?"
    let before = try database.query(sql, [key(tally)]) {
      Attempts(failures: Int(Int16(clamping: $0.integer(0))), last: $0.time(1))
    }
    var attempts = Tally.limit.remembered(before.first ?? Attempts(), at: now)
    if case .waiting(let seconds) = Tally.limit.standing(after: attempts, at: now) { return Int(seconds) }
    attempts.fail(at: now)
    try database.run(
      "INSERT INTO attempt VALUES (?, ?, ?) ON CONFLICT (digest) DO UPDATE SET failures = excluded.failures, last = excluded.last",
      [key(tally), .integer(Int64(attempts.failures)), .time(now)])
    return nil
  }

  /// Undoes one `count`.
  func takeBack(_ tally: Tally) throws {
    try database.run(
      "UPDATE attempt SET failures = failures - 1 WHERE digest = ? AND failures > 0", [key(tally)])
  }

  func forgive(_ tally: Tally) throws {
    try database.run("DELETE FROM attempt WHERE digest = ?", [key(tally)])
  }

  func forgiveWrongPasswords(of account: Account) throws {
    if let mailbox = account.mailbox { try forgive(.password(email: mailbox.ascii)) }
    for device in account.devices { try forgive(.secondStep(device: device.id)) }
  }

  private func key(_ tally: Tally) -> Value {
    switch tally {
    case .password(let email): .blob(digest("password attempts", email))
    case .secondStep(let device): .blob(digest("second step attempts", device))
    case .mail(let mailbox): .blob(digest("mail attempts", mailbox.ascii))
    }
  }
}
