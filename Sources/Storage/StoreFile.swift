import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSQLite
import BiodSodium

/// `biod.db`. It commits only what a restart would find, and soon after its last commit the main file holds
/// all of it, so that a plain copy is whole.
@Loop final class StoreFile: @Loop Database {
  private static let idleTime = Duration.milliseconds(250)
  private static let retryTime = Duration.seconds(2)
  private static let patienceWithReaders = Duration.seconds(5)
  /// In bytes: half the size at which SQLite copies its log by itself.
  private static let longLog = 2 << 20

  let name: String
  /// The database and SQLite's log of it.
  let paths: [String]
  var onChange: @Loop () -> Void = {}
  /// Called soon after a commit, while the daemon is still awake for it.
  var afterUse: @Loop () -> Void = {}
  private let keyFiles: KeyFiles
  private var connection: SQLiteDatabase?
  private var identities: [FileFacts.Identity?] = []
  /// As they were when last found to be in order.
  private var facts: (database: FileFacts?, key: FileFacts?)
  private var lastChange: [UInt8]?
  /// Nil while the key file is not looked at.
  private var keyDigest: [UInt8]?
  private var isInTransaction = false
  private var otherConnections = 0
  private var wasUsed = false
  private var checkpointDue = ContinuousClock.now
  private var timer: Watch?

  init(folder: String) {
    name = folder + "/biod.db"
    paths = [name, name + "-wal"]
    keyFiles = KeyFiles(folder: folder)
  }

  /// Opens the files that are there now, or makes them.
  func open() throws {
    close()
    let opened = try SQLiteDatabase(path: name, migrations: SealedStore.migrations, leavesFilesAlone: true)
    lastChange = try SealedStore(opened).lastChange()
    connection = opened
    identities = paths.map { FileFacts(path: $0)?.identity }
    facts.database = FileFacts(path: name)
    onChange()
  }

  func close() {
    timer.take()?.cancel()
    connection = nil
    keyDigest = nil
  }

  /// Call this when `master.key` is known to be the right one. From then on it must stay as it is.
  func watchKeyFile() {
    (facts.key, keyDigest) = (FileFacts(path: keyFiles.path(.current)), digestOfKeyFile())
    scheduleCheckpoint()
  }

  /// For saving the key, which is how a lost key file is got back.
  func ignoringKeyFile(_ body: () throws -> Void) rethrows {
    let digest = keyDigest.take()
    defer { keyDigest = digest }
    try body()
  }

  /// Fails if a restart would not open this same store.
  func requireInPlace() throws {
    let now = paths.map(FileFacts.init(path:))
    guard now.map({ $0?.identity }) == identities else { throw replaced }
    if now[0] != facts.database {
      // A checkpoint writes the file, and so does a copy made over it.
      try opened.dropCache()
      guard try SealedStore(opened).lastChange() == lastChange else { throw replaced }
      facts.database = now[0]
    }
    guard let keyDigest, case let key = FileFacts(path: keyFiles.path(.current)), key != facts.key else {
      return
    }
    guard digestOfKeyFile() == keyDigest else {
      throw Refusal(
        .unavailable,
        "\(keyFiles.path(.current)) was removed or changed while biod ran, so nothing more is stored. Put it back, or "
          + "before any restart run: sudo biodctl recovery-key save FILE && sudo biodctl recovery-key restore FILE"
      )
    }
    facts.key = key
  }

  func query<Item>(_ sql: String, _ values: [Value], _ decode: (any Row) -> Item) throws -> [Item] {
    try opened.query(sql, values, decode)
  }

  func transaction<Result>(durable: Bool, _ body: () throws -> Result) throws -> Result {
    guard !isInTransaction else { return try body() }
    try requireInPlace()
    isInTransaction = true
    defer { isInTransaction = false }
    let (result, change) = try opened.transaction(durable: durable) {
      try (body(), SealedStore(opened).lastChange())
    }
    lastChange = change
    scheduleCheckpoint()
    // A flush is slow enough for the folder to be replaced during it.
    if durable {
      try requireInPlace()
      onChange()
    }
    return result
  }

  /// For what takes long, and changes no row: it runs on another thread, while logins go on.
  func onOwnConnection<Value: Sendable>(_ body: @escaping @Sendable (SQLiteDatabase) throws -> Value)
    async throws -> Value
  {
    try ignoringKeyFile(requireInPlace)
    otherConnections += 1
    defer { otherConnections -= 1 }
    return try await onOwnThread { [name] in
      try body(SQLiteDatabase(path: name, migrations: SealedStore.migrations, leavesFilesAlone: true))
    }
  }

  /// For each of many short transactions. The loop is then left free for as long as the step took: after
  /// `giveWay`, a login would wait for another step each time that it had heard from the reader.
  func inBackground<Value>(_ step: () throws -> Value) async throws -> Value {
    let start = ContinuousClock.now
    let value = try step()
    try await pause(for: min(.now - start, .milliseconds(100)))
    // Otherwise some commit would copy megabytes of SQLite's log, and wait for the disk, on the loop.
    if FileFacts(path: paths[1])?.size ?? 0 > Self.longLog {
      try await onOwnConnection { try $0.copyLog() }
      try? dropHistory()
    }
    return value
  }

  /// Runs `body` at a moment when the main file holds the whole store.
  func whenWhole(_ body: () throws -> Void) async throws {
    let deadline = ContinuousClock.now + Self.patienceWithReaders
    while try otherConnections > 0 || !emptyLog() {
      guard .now < deadline else {
        throw Refusal(
          .permissionDenied,
          "Another program is reading \(name), so nothing was changed. Close it, and try again.")
      }
      try await pause(for: .milliseconds(50))
    }
    try Task.checkCancellation()
    try body()
  }

  /// Call this within `whenWhole`. It leaves the database closed.
  func replaceByScratchCopy() throws {
    let folder = Files.folder(of: name)
    close()
    for suffix in ["-wal", "-shm"] { Files.remove(name + suffix) }
    try Files.flush(folder)  // Or a power cut could leave the old store's log beside the new store.
    try Files.renameDurably(Scratch.database, to: "biod.db", in: folder)
  }

  /// False if a reader is in the way. Where there is no database that opens, the log is of no use.
  private func emptyLog() throws -> Bool {
    do {
      if connection != nil {
        try requireInPlace()
        try dropHistory()
      } else if FileFacts(path: paths[1])?.size ?? 0 > 0, Files.exists(name), !SealedStore.isEmptied(name) {
        try
          (try? SQLiteDatabase(
            path: name, migrations: SealedStore.migrations, upgrades: false, leavesFilesAlone: true))?
          .checkpoint()
      }
      return true
    } catch let error as DatabaseError where error.isBusy { return false }
  }

  func version() throws -> Int64 { try opened.version() }

  func apply(migration: String, as version: Int) throws {
    try opened.apply(migration: migration, as: version)
  }

  func copyLog() throws { try opened.copyLog() }

  func dropHistory() throws {
    try ignoringKeyFile(requireInPlace)
    try opened.checkpoint()
    facts.database = FileFacts(path: name)
  }

  private var opened: SQLiteDatabase {
    get throws {
      guard let connection else { throw DatabaseError("\(name) is not open; restart biod") }
      return connection
    }
  }

  private var replaced: Refusal {
    Refusal(
      .unavailable,
      "\(name) was replaced or removed while biod ran, so nothing more is stored or released. Put back the store that you want, and "
        + "run: sudo systemctl restart biod. With no state folder it starts empty, ready for: sudo biodctl restore FILE"
    )
  }

  private func digestOfKeyFile() -> [UInt8] {
    var bytes = (try? keyFiles.read(.current)) ?? []
    defer { wipe(&bytes) }
    return sha256(bytes)
  }

  private func scheduleCheckpoint() {
    checkpointDue = .now + Self.idleTime
    wasUsed = true
    guard timer == nil else { return }
    timer = Watch(every: Self.idleTime / 2) { [self] in
      if wasUsed {
        wasUsed = false
        afterUse()
      }
      guard checkpointDue <= .now else { return }
      if (try? dropHistory()) != nil { timer.take()?.cancel() } else { checkpointDue = .now + Self.retryTime }
    }
  }
}
