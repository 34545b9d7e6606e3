import AuthCore
import BiodProtocol
import EventLoop
import Posix
import Sodium

/// `master.key` in the state folder: the key sealed by the TPM or, where there is none, the key itself.
@Loop final class MasterKeyFile {
  struct Unavailable: Error, CustomStringConvertible {
    let description: String
  }

  private static let tpmMark = Array("sealed by the TPM\n".utf8)

  private(set) var isInTPM = false
  private let files: KeyFiles
  private let sealed: SealedStore
  private let tpm: TPM
  private let gate = Gate()

  init(folder: String, store: SealedStore, tpm: TPM) {
    files = KeyFiles(folder: folder)
    sealed = store
    self.tpm = tpm
  }

  func openStore() async throws -> Store {
    try await gate.pass {
      if try sealed.isEmpty(), !files.has(.current) {
        isInTPM = try await write(MasterKey(), to: .current)
      }
      if files.has(.next), let store = try? await open(with: .next) {
        try files.promoteNext()
        return store
      }
      let store = try await open(with: .current)
      if files.has(.next), (try? store.confirmKey()) != nil { files.discardNext() }
      // A TPM has appeared, or is no longer wanted. If the key cannot move, it serves from where it is.
      if isInTPM ? tpm.isRefused : tpm.isWanted, let moved = try? await write(store.key, to: .current) {
        isInTPM = moved
      }
      return store
    }
  }

  func rotate(_ store: Store, recording: () throws -> Void, working: () -> Void) async throws {
    try await gate.pass {
      try sealed.requireSoundIndex()
      // If an earlier rotation could not finish, its file may be the only one with the key in it.
      if files.has(.next) {
        try store.confirmKey()
        isInTPM = try await write(store.key, to: .current, keepingInTPM: isInTPM)
      }
      let key = MasterKey()
      let isSealed = try await write(key, to: .next, keepingInTPM: isInTPM)
      try store.rotate(to: key, recording: recording, working: working)
      try files.promoteNext()
      isInTPM = isSealed
    }
  }

  func restore(_ recoveryKey: String, for caller: Caller) async throws -> Store {
    try caller.requirePrivilege()
    return try await gate.pass {
      var bytes = Base64.standard.decode(recoveryKey.filter { !$0.isWhitespace }) ?? []
      guard let key = MasterKey(taking: &bytes), let store = try sealed.open(with: key, clock: Timestamp.now)
      else {
        throw Refusal(
          .permissionDenied, "That is not this store's recovery key. Each rotation makes a new one.")
      }
      isInTPM = try await write(key, to: .current)
      try caller.record(.recoveryKeyRestored, in: store)
      return store
    }
  }

  private func open(with slot: KeyFiles.Slot) async throws -> Store {
    var bytes: [UInt8]
    do {
      bytes = try files.read(slot)
      isInTPM = bytes.starts(with: Self.tpmMark)
      if isInTPM { bytes = try await tpm.unseal(Array(bytes.dropFirst(Self.tpmMark.count))) }
    } catch {
      throw Unavailable(description: "\(error)")
    }
    guard let key = MasterKey(taking: &bytes) else {
      throw Unavailable(description: "\(files.path(slot)) is damaged")
    }
    guard let store = try sealed.open(with: key, clock: Timestamp.now) else {
      throw Unavailable(description: "\(files.path(slot)) is not the key of this store")
    }
    return store
  }

  /// Returns whether the TPM took it. One that does not work is no reason to have no fingers at all, but
  /// a key that it holds is never traded for a bare one.
  private func write(_ key: MasterKey, to slot: KeyFiles.Slot, keepingInTPM: Bool = false) async throws
    -> Bool
  {
    try await key.lendingBytes { bytes in
      var content: [UInt8]?
      do { content = tpm.isWanted ? try await seal(bytes) : nil } catch let failure as TPM.Failure {
        log("cannot seal the master key: \(failure)")
      }
      guard content != nil || !keepingInTPM else {
        throw Refusal(
          .unavailable, "The TPM did not take the new key, so nothing was changed. See: journalctl -u biod")
      }
      try files.write(content ?? bytes, to: slot)
      return content != nil
    }
  }

  private func seal(_ bytes: [UInt8]) async throws -> [UInt8] {
    let sealed = try await tpm.seal(bytes)
    var returned = try await tpm.unseal(sealed)
    defer { wipe(&returned) }
    guard returned == bytes else { throw TPM.Failure(description: "the TPM did not give it back") }
    return Self.tpmMark + sealed
  }
}
