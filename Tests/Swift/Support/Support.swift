import BiodAuthCore
import BiodPosix
import BiodSQLite
import BiodSodium
import FoundationEssentials
import Testing

/// SplitMix64: the same cases on every run.
struct Dice: RandomNumberGenerator {
  private var state: UInt64

  init(seed: UInt64) { state = seed }

  mutating func next() -> UInt64 {
    state &+= 0x9e37_79b9_7f4a_7c15
    var mixed = (state ^ (state >> 30)) &* 0xbf58_476d_1ce4_e5b9
    mixed = (mixed ^ (mixed >> 27)) &* 0x94d0_49bb_1331_11eb
    return mixed ^ (mixed >> 31)
  }

  mutating func number(below limit: Int) -> Int { Int.random(in: 0..<limit, using: &self) }

  mutating func bytes(upTo limit: Int) -> [UInt8] {
    (0..<number(below: limit)).map { _ in UInt8(number(below: 256)) }
  }

  mutating func text(upTo limit: Int) -> String { String(decoding: bytes(upTo: limit), as: UTF8.self) }
}

final class TestClock: Sendable {
  private let time = Lock(Timestamp(milliseconds: 1_800_000_000_000))
  private let origin = ContinuousClock.now

  var now: Timestamp {
    get { read() }
    set { time.withLock { $0 = newValue } }
  }

  func advance(seconds: Int64) { time.withLock { $0 = $0.adding(seconds: seconds) } }

  @Sendable func read() -> Timestamp { time.withLock { $0 } }

  /// The same time, for rules that measure how long something took.
  @Sendable func instant() -> ContinuousClock.Instant { origin + .milliseconds(read().milliseconds) }
}

final class TestFolder: Sendable {
  let path = FileManager.default.temporaryDirectory.path + "/biod-test-\(UUID())"

  init() throws { try Files.makeFolder(path, mode: 0o700) }

  deinit { try? FileManager.default.removeItem(atPath: path) }
}

extension SealedStore {
  init(folder: String) throws {
    self.init(try SQLiteDatabase(path: folder + "/biod.db", migrations: Self.migrations))
  }
}

/// A real store in a folder of its own.
final class TestStore {
  let folder: TestFolder
  let clock = TestClock()
  let store: Store

  init() throws {
    folder = try TestFolder()
    let opened = try SealedStore(folder: folder.path).open(with: MasterKey(), clock: clock.read)
    store = try #require(opened)
  }

  func rotate() throws {
    try store.beginRotation(to: MasterKey())
    while store.previousKey != nil { try store.continueRotation() }
  }

  /// Edits the database behind the store's back.
  func tamper(_ sql: String) throws {
    try SQLiteDatabase(path: folder.path + "/biod.db", migrations: SealedStore.migrations).run(sql)
  }
}
