import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSQLite
import BiodSodium

/// A folder in the state folder for a second copy of the database, while a backup is made or restored.
enum Scratch {
  static let database = "scratch/biod.db"

  static func path(in folder: String) -> String { folder + "/scratch" }

  /// Gives `body` the path for the copy, and keeps the master key as it is meanwhile.
  @Loop static func with<Value>(_ keyFile: MasterKeyFile, _ body: @Loop (String) async throws -> Value)
    async throws -> Value
  {
    try await keyFile.gate.pass {
      let folder = path(in: keyFile.folder)
      try Files.removeTree(folder)
      try Files.makeFolder(folder, mode: 0o700)
      let result: Result<Value, any Error>
      do { result = .success(try await body("\(keyFile.folder)/\(database)")) } catch {
        result = .failure(error)
      }
      try? await onOwnThread { try Files.removeTree(folder) }
      return try result.get()
    }
  }

  /// Opens the copy, and sweeps it. That blocks, so call it on another thread.
  static func open(_ path: String, with key: MasterKey) throws -> Store {
    let sealed = SealedStore(try SQLiteDatabase(path: path, migrations: SealedStore.migrations))
    guard try sealed.isSealed(under: key), let store = try sealed.open(with: key, clock: Timestamp.now) else {
      throw Refusal(
        .tampered, "The copy of the store is damaged. Nothing was changed. Use an earlier backup.")
    }
    while try store.vault.continueSweeping() {}
    try store.flushToMainFile()  // Closing would do this too, but hide a failure.
    return store
  }
}

/// Calls `step` on another thread until it gives nil, and reports the bytes that it says it has copied.
@Loop func copyInSteps(
  of size: Int, saying message: String, report: @Loop (RequestProgress) -> Void,
  _ step: @escaping @Sendable () throws -> Int?
) async throws {
  // At most twenty reports, since without a terminal each is a line.
  let stretch = size / 20 + 1
  var (done, isOver) = (0, false)
  while !isOver {
    try Task.checkCancellation()
    let copied = try await onOwnThread {
      var copied = 0
      while copied < stretch {
        guard let count = try step() else { return (copied, true) }
        copied += count
      }
      return (copied, false)
    }
    (done, isOver) = (done + copied.0, copied.1)
    if copied.0 > 0 {
      report(RequestProgress(.stage, Phrase(verbatim: message), done: done >> 10, total: size >> 10))
    }
  }
}
