import BiodAuthCore
import BiodPosix
import BiodSQL

/// What attempts are counted against. It need not be anything that exists.
enum Tally {
  case password(email: String)
  /// Passwords that came with a device's signature, which strangers' guesses must not hold up.
  case secondStep(device: String)
  case mail(Mailbox)
  /// Apart from links and from each other, so that no flood of one kind hides another.
  case notice(MailNotice, Mailbox)

  var device: String { if case .secondStep(let device) = self { device } else { "" } }

  /// There may be `limit` attempts in any `window` seconds.
  static let window: Int64 = 15 * 60
  fileprivate static let limit = 5
}

extension Records {
  /// Counts one attempt, unless there have been too many. Then it returns how many seconds are left to wait.
  func count(_ tally: Tally) throws -> Int? {
    let times = try recentTimes(of: tally)
    guard times.count >= Tally.limit, let oldest = times.min() else {
      try setTimes(times + [now.milliseconds], of: tally)
      return nil
    }
    // A clock that was set back does not shorten the wait.
    return Int(Tally.window - max(0, now.milliseconds - oldest) / 1000)
  }

  /// Undoes one `count`.
  func takeBack(_ tally: Tally) throws { try setTimes(recentTimes(of: tally).dropLast(), of: tally) }

  func forgive(_ tally: Tally) throws {
    try database.run("DELETE FROM attempt WHERE digest = ?", [key(tally)])
  }

  func forgiveWrongPasswords(of account: Account) throws {
    if let mailbox = account.mailbox { try forgive(.password(email: mailbox.ascii)) }
    for device in account.devices { try forgive(.secondStep(device: device.id)) }
  }

  private func recentTimes(of tally: Tally) throws -> [Int64] {
    let text = try database.query("SELECT times FROM attempt WHERE digest = ?", [key(tally)]) { $0.text(0) }
    let start = now.adding(seconds: -Tally.window).milliseconds
    return (text.first ?? "").split(separator: " ").compactMap { Int64($0) }.filter { $0 > start }
  }

  private func setTimes(_ times: [Int64], of tally: Tally) throws {
    let sql = """
      INSERT INTO attempt (digest, last, times) VALUES (?, ?, ?)
      ON CONFLICT (digest) DO UPDATE SET last = excluded.last, times = excluded.times
      """
    try database.run(sql, [key(tally), .time(now), .text(times.map(String.init).joined(separator: " "))])
  }

  private func key(_ tally: Tally) -> Value {
    switch tally {
    case .password(let email): .blob(digest("password attempts", email))
    case .secondStep(let device): .blob(digest("second step attempts", device))
    case .mail(let mailbox): .blob(digest("mail attempts", mailbox.ascii))
    case .notice(let notice, let mailbox): .blob(digest("notices", notice.rawValue, mailbox.ascii))
    }
  }
}
