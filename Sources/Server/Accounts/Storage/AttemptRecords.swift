import BiodAuthCore
import BiodPosix
import BiodSQL

/// What attempts are counted against. It need not be anything that exists.
enum Tally {
  case password(email: String)
  /// Passwords from a client that has signed in before, named by `KnownClient`.
  case knownClient(String)
  /// Passwords that are given in a session, to change them.
  case currentPassword(account: String)
  /// Passwords that came with a device's signature, which strangers' guesses must not hold up.
  case secondStep(device: String)
  /// Each kind of mail apart, so that no flood of one stops another. `client` is a known client's name.
  case mail(kind: String, to: Mailbox, client: String?)
  /// Mail to all the other spellings of one inbox together.
  case inbox(kind: String, String)

  var device: String? { if case .secondStep(let device) = self { device } else { nil } }

  /// There may be `limit` attempts in any `window` seconds.
  static let window: Int64 = 15 * 60
  fileprivate static let limit = 5
}

extension Records {
  /// Counts one attempt, unless there have been too many. Then it returns how many seconds are left to wait.
  func count(_ tally: Tally) throws -> Int? {
    let times = try recentTimes(of: tally)
    if let seconds = wait(after: times) { return seconds }
    try setTimes(times + [now.milliseconds], of: tally)
    return nil
  }

  /// What `count` would return, with nothing counted.
  func wait(for tally: Tally) throws -> Int? { wait(after: try recentTimes(of: tally)) }

  private func wait(after times: [Int64]) -> Int? {
    guard times.count >= Tally.limit, let oldest = times.min() else { return nil }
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
    try forgive(.currentPassword(account: account.id))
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
    case .knownClient(let name): .blob(digest("known client's attempts", name))
    case .currentPassword(let account): .blob(digest("current password attempts", account))
    case .mail(let kind, let mailbox, let client): .blob(digest("mails", kind, mailbox.ascii, client ?? ""))
    case .inbox(let kind, let inbox): .blob(digest("mails to an inbox", kind, inbox))
    }
  }
}
