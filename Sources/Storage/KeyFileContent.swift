import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodSodium

/// What a key file holds: the key itself, or a mark and the key as the TPM has sealed it. It wipes itself.
@Loop final class KeyFileContent {
  private static let tpmMark = Array("sealed by the TPM\n".utf8)

  private let path: String
  private var bytes: [UInt8]

  init(of slot: KeyFiles.Slot, in files: KeyFiles) throws {
    (path, bytes) = (files.path(slot), try files.read(slot))
  }

  /// With a `tpm` that does not take the key, and give it back, it is the bare key.
  init(_ key: MasterKey, sealedBy tpm: TPM?) async {
    path = "the key"
    bytes = key.withBytes { $0.map { $0 } }  // A copy of its own.
    do {
      guard let sealed = try await tpm?.sealAndCheck(bytes) else { return }
      wipe(&bytes)
      bytes = Self.tpmMark + sealed
    } catch {
      log("cannot seal the master key: \(error)")
    }
  }

  isolated deinit { wipe(&bytes) }

  var isSealed: Bool { bytes.starts(with: Self.tpmMark) }

  func key(unsealedBy tpm: TPM) async throws -> MasterKey {
    var plain = isSealed ? try await tpm.unseal(Array(bytes.dropFirst(Self.tpmMark.count))) : bytes.map { $0 }
    guard let key = MasterKey(taking: &plain) else { throw TPM.Failure(description: "\(path) is damaged") }
    return key
  }

  func write(to slot: KeyFiles.Slot, in files: KeyFiles) throws { try files.write(bytes, to: slot) }
}
