import BiodAccounts
import BiodPosix
import BiodPostgres
import BiodSodium
import FoundationEssentials

/// `make swift-test` starts a PostgreSQL, and names it in BIOD_TEST_POSTGRES, if a selected test has the one
/// parameter `engine`.
enum Engine: CaseIterable {
  case sqlite, postgres

  static let postgresURL = ThisProcess.environment("BIOD_TEST_POSTGRES")
  static let available = postgresURL == nil ? [sqlite] : allCases

  /// The URL of an empty database, or nil for SQLite.
  func newDatabase() throws -> String? {
    guard self == .postgres, let url = Self.postgresURL else { return nil }
    let name = "rules" + UUID().uuidString.filter(\.isHexDigit).lowercased()
    try PostgresDatabase(url: url, migrations: []).run("CREATE DATABASE \(name)")
    return url + "&dbname=" + name
  }
}

extension SlowHash.Cost {
  /// So that hundreds of cases are quick. The system tests run the real cost.
  static let slight = SlowHash.Cost(passes: 1, bytes: 8192)
}

/// The rules on a real database, with no HTTP.
struct TestAccounts {
  let folder: TestFolder
  let clock = TestClock()
  let accounts: Accounts

  init(_ engine: Engine) throws {
    folder = try TestFolder()
    var policy = Policy(origins: [try Origin(server: "accounts.example.org")])
    policy.hashCost = .slight
    let storage = Storage(folder: folder.path, postgresURL: try engine.newDatabase(), policy: policy)
    accounts = try storage.open(readers: 1, clock: clock.read)
  }

  func newAccount(by requester: Requester = .anonymous) throws -> Grant {
    try accounts.registrations.register(
      Registration(email: "\(UUID())@example.org", name: "Ada", password: nil), by: requester)
  }
}

extension Requester {
  static let anonymous = Requester(address: nil)

  init(_ grant: Grant) { self.init(address: nil, token: grant.accessToken) }
}

extension Dice {
  mutating func pick<Item>(_ items: [Item]) -> Item { items[number(below: items.count)] }

  mutating func word(of alphabet: String, _ lengths: ClosedRange<Int>) -> String {
    String((0..<Int.random(in: lengths, using: &self)).map { _ in pick(Array(alphabet)) })
  }

  mutating func password() -> String {
    let parts = [
      word(of: "abcxyzñß", 1...9), word(of: "ABCÉЖ", 1...9), word(of: "0189", 1...4),
      word(of: "!#€\"\\<🔑", 1...3), word(of: "ab 漢", 8...20),
    ]
    return String(parts.joined().shuffled(using: &self))
  }

  mutating func registration(_ serial: Int) -> Registration {
    let password = password()
    return Registration(
      email: "\(word(of: "abz09+'_é", 1...12)).\(serial)@\(word(of: "abzü", 1...10)).example",
      name: word(of: "AdaΩ李'<&", 1...15) + " " + word(of: "bcé-", 1...15), password: password,
      confirmation: password)
  }
}

extension Refresh {
  init(_ grant: Grant) { self.init(refreshToken: grant.refreshToken, activeMeanwhile: nil) }
}
