import BiodAuthCore
import BiodSQL
import BiodSQLite
import Synchronization

// Rotating the master key, in short transactions between which requests go on.
extension Accounts {
  package func rotateMasterKey() throws {
    try store.holdingFolder {
      try store.withWriter { try $0.settleKeyFiles() }
      try requireSoundIndex()
      try store.inSteps { try $0.continueRotation() }  // An earlier one may have been interrupted.
      try digestLog(limit: .max)
      try store.withWriter { try $0.beginRotation() }
      try store.inSteps { try $0.continueRotation() }
    }
    try replaceSigningKey()
  }

  /// For the upkeep: takes an interrupted rotation a little further, and prepares the log for the next.
  func continueRotationIfDue() throws {
    if try store.read(for: .server, { try $0.log.isDigestBehind() }) { try digestLog(limit: 50) }
    guard try store.read(for: .server, { $0.isRotating }) else { return }
    // If the folder's lock is held, the command is still at work.
    guard (try? store.holdingFolder {}) != nil else { return }
    if !store.isIndexSound.load(ordering: .relaxed) { try requireSoundIndex() }
    store.isIndexSound.store(true, ordering: .relaxed)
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
