import BiodAuthCore
import BiodPosix
import BiodSQL
import BiodSQLite

/// Replaces the master key, in short transactions between which requests go on, and the key that signs JWTs.
package struct KeyRotation: Sendable {
  let store: AccountStore
  let algorithm: JWTAlgorithm
  /// Whether this process has checked, which reads every record.
  let isIndexSound: Lock<Bool>

  package func rotateMasterKey() throws {
    try store.holdingFolder {
      try store.writer.with { try $0.settleKeyFiles() }
      try requireSoundIndex()
      try store.inSteps { try $0.continueRotation() }  // An earlier one may have been interrupted.
      try digestLog(limit: .max)
      try store.writer.with { try $0.beginRotation() }
      try store.inSteps { try $0.continueRotation() }
    }
    try replaceSigningKey()
  }

  /// Returns when the new key starts to sign. `revoking` makes that now, and withdraws the old keys.
  @discardableResult
  package func rotateSigningKey(revoking: Bool) throws -> Timestamp {
    defer { store.dropHistory() }
    return try store.write(for: .server) { records in
      // Not the policy's, which is the default for a command that is run without the server's settings.
      try records.rotateSigningKey(
        to: records.signingKeys()?.newestAlgorithm ?? algorithm, revoking: revoking)
    }
  }

  /// Rotates to a key of the policy's algorithm, and returns when that starts to sign. Nil if there is no need.
  /// Call this only as settings are read, or instances whose settings differ would take turns without end.
  package func adoptJWTAlgorithm() throws -> Timestamp? {
    func isDue(_ records: Records) throws -> Bool {
      try records.signingKeys().map { $0.newestAlgorithm != algorithm } ?? false
    }
    guard try store.read(for: .server, isDue) else { return nil }
    return try store.write(for: .server) {
      try isDue($0) ? $0.rotateSigningKey(to: algorithm, revoking: false) : nil
    }
  }

  /// For the upkeep: takes an interrupted rotation a little further, and prepares the log for the next.
  func continueRotationIfDue() throws {
    if try store.read(for: .server, { try $0.log.isDigestBehind() }) { try digestLog(limit: 50) }
    guard try store.read(for: .server, { $0.isRotating }) else { return }
    // If the folder's lock is held, the command is still at work.
    guard (try? store.holdingFolder {}) != nil else { return }
    if !isIndexSound.withLock({ $0 }) { try requireSoundIndex() }
    isIndexSound.withLock { $0 = true }
    if try store.inSteps(limit: 50, { try $0.continueRotation() }) { try replaceSigningKey() }
  }

  private func requireSoundIndex() throws {
    try store.read(for: .server) {
      if $0.database is SQLiteDatabase { try SealedStore($0.database).requireSoundIndex() }
    }
  }

  private func digestLog(limit: Int) throws {
    try store.inSteps(limit: limit) { connection in
      let log = connection.store.audit
      return try connection.transaction(durable: false) { try log.isDigestBehind() && log.digestPage() }
    }
  }

  /// Whoever had the old master key could have unsealed it.
  private func replaceSigningKey() throws {
    if try store.read(for: .server, { try $0.signingKeys() }) != nil { try rotateSigningKey(revoking: false) }
  }
}
