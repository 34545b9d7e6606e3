import AuthCore
import BiodProtocol
import EventLoop
import Posix
import Sodium

/// `master.key` in the state folder: the key sealed by the TPM or, where there is none, the key itself.
///
/// A key file is replaced only by one that is known to open the store. A rotation writes `master.key.next`,
/// reseals the store in one transaction, and renames the file; wherever it stops, one of the two is the key.
@Loop final class MasterKeyFile {
  struct Unavailable: Error, CustomStringConvertible {
    let description: String
  }

  private static let current = "master.key"
  private static let next = "master.key.next"
  private static let tpmMark = Array("sealed by the TPM\n".utf8)

  private(set) var isInTPM = false
  private let folder: String
  private let sealed: SealedStore
  private let tpm: TPM
  private let gate = Gate()

  init(folder: String, store: SealedStore, tpm: TPM) {
    self.folder = folder
    sealed = store
    self.tpm = tpm
  }

  func openStore() async throws -> Store {
    try await gate.pass {
      if try sealed.isEmpty(), !Files.exists(path(Self.current)) {
        isInTPM = try await write(MasterKey(), to: Self.current)
      }
      if Files.exists(path(Self.next)), let store = try? await open(with: Self.next) {
        try Files.renameDurably(Self.next, to: Self.current, in: folder)
        return store
      }
      let store = try await open(with: Self.current)
      Files.remove(path(Self.next))
      // A TPM has appeared, or is no longer wanted. If the key cannot move, it serves from where it is.
      if isInTPM ? tpm.isRefused : tpm.isWanted, let moved = try? await write(store.key, to: Self.current) {
        isInTPM = moved
      }
      return store
    }
  }

  func rotate(_ store: Store, working: () -> Void) async throws {
    try await gate.pass {
      // If an earlier rotation could not finish, its file may be the only one with the key in it.
      if Files.exists(path(Self.next)) {
        isInTPM = try await write(store.key, to: Self.current, keepingInTPM: isInTPM)
      }
      let key = MasterKey()
      let isSealed = try await write(key, to: Self.next, keepingInTPM: isInTPM)
      try store.rotate(to: key, working: working)
      try Files.renameDurably(Self.next, to: Self.current, in: folder)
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
      isInTPM = try await write(key, to: Self.current)
      try caller.record(.recoveryKeyRestored, in: store)
      return store
    }
  }

  private func path(_ name: String) -> String { "\(folder)/\(name)" }

  private func open(with name: String) async throws -> Store {
    var bytes: [UInt8]
    do {
      bytes = try Files.readSecret(path(name), limit: 16 << 10)
      isInTPM = bytes.starts(with: Self.tpmMark)
      if isInTPM { bytes = try await tpm.unseal(Array(bytes.dropFirst(Self.tpmMark.count))) }
    } catch {
      throw Unavailable(description: "\(error)")
    }
    guard let key = MasterKey(taking: &bytes) else {
      throw Unavailable(description: "\(path(name)) is damaged")
    }
    guard let store = try sealed.open(with: key, clock: Timestamp.now) else {
      throw Unavailable(description: "\(path(name)) is not the key of this store")
    }
    return store
  }

  /// Returns whether the TPM took it. One that does not work is no reason to have no fingers at all, but
  /// a key that it holds is never traded for a bare one.
  private func write(_ key: MasterKey, to name: String, keepingInTPM: Bool = false) async throws -> Bool {
    try await key.withBytes { bytes in
      var content: [UInt8]?
      do { content = tpm.isWanted ? try await seal(bytes) : nil } catch let failure as TPM.Failure {
        log("cannot seal the master key: \(failure)")
      }
      guard content != nil || !keepingInTPM else {
        throw Refusal(
          .unavailable, "The TPM did not take the new key, so nothing was changed. See: journalctl -u biod")
      }
      try Files.writeDurably(content ?? bytes, named: name, in: folder)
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
