import BiodEventLoop
import BiodPosix
import BiodSodium

/// Seals a few bytes to this machine's TPM, through `systemd-creds`.
///
/// They are bound to the chip and not to what it measures, so a firmware or kernel update does not lose
/// them. systemd 252 cannot unseal what it sealed to no register, so they are sealed to register 22, which
/// neither firmware nor Linux can write: it changes only under a dynamic launch such as Intel TXT.
@Loop struct TPM {
  struct Failure: Error, CustomStringConvertible {
    let description: String
  }

  private static let usual = "/dev/tpmrm0"

  /// Names the TPM that holds the key, which the settings may no longer do when the key is to move out.
  private static let noteName = "tpm-device"

  private let named: String?
  private let folder: String

  /// A nil `device` is the machine's own, if it has one. With "none", no key goes into a TPM.
  init(device: String?, folder: String) {
    (named, self.folder) = (device ?? ThisProcess.environment("SYSTEMD_TPM2_DEVICE"), folder)
  }

  var isRefused: Bool { named?.lowercased() == "none" }

  var isWanted: Bool { named == nil ? Files.exists(Self.usual) : !isRefused }

  private var device: String { (isRefused ? noted : named) ?? Self.usual }

  private var noted: String? { try? Files.text("\(folder)/\(Self.noteName)").trimmed }

  /// Call this when the TPM is known to hold the key.
  func noteDevice() throws {
    guard device != noted ?? Self.usual else { return }
    try Files.writeDurably(Array("\(device)\n".utf8), named: Self.noteName, in: folder)
  }

  func sealAndCheck(_ bytes: [UInt8]) async throws -> [UInt8] {
    let sealed = try await run(["encrypt", "--with-key=tpm2", "--tpm2-pcrs=22"], input: bytes)
    var returned = try await unseal(sealed)
    defer { wipe(&returned) }
    guard returned == bytes else { throw Failure(description: "the TPM did not give it back") }
    try noteDevice()
    return sealed
  }

  func unseal(_ sealed: [UInt8]) async throws -> [UInt8] {
    try await run(["decrypt", "--newline=no"], input: sealed)
  }

  private func run(_ words: [String], input: [UInt8]) async throws -> [UInt8] {
    let command =
      [
        "/usr/bin/env", "SYSTEMD_LOG_LEVEL=err", "systemd-creds", "--name=biod-master-key",
        "--tpm2-device=\(device)",
      ] + words + ["-", "-"]
    do {
      let child = try ChildProcess(command, input: input)
      if try await withDeadline(.seconds(30), { try await child.status() }) == 0 {
        return child.output(limit: 16 << 10)
      }
    } catch let error as GLibError {
      throw Failure(description: error.description)
    } catch is TimedOut {
      throw Failure(description: "the TPM at \(device) does not answer")
    }
    throw Failure(
      description: "the TPM at \(device) is missing, busy or locked, was cleared, or is another machine's")
  }
}
