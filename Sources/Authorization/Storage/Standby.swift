import AuthCore
import BiodProtocol
import EventLoop
import Posix

/// The daemon while it has no store, or no key to it: it serves nothing, says why, and waits for them.
@Loop final class Standby {
  private static let retryInterval = Duration.seconds(5)

  private let keyFile: MasterKeyFile
  private var refusal: Refusal
  private let changes = Condition()
  private var opened: Store? { didSet { changes.broadcast() } }
  /// Nil during a try.
  private var nextTry: ContinuousClock.Instant? = .now

  init(keyFile: MasterKeyFile, fault: MasterKeyFile.Unavailable) {
    self.keyFile = keyFile
    refusal = fault.refusal
    log(refusal.description)
  }

  func store() async throws -> Store {
    try await changes.wait { opened != nil }
    guard let opened else { throw refusal }
    return opened
  }

  /// A closed connection sends a login straight on to the password.
  func turnAway(_ connection: Connection) { retry() }

  func answer(_ call: VarlinkCall) async throws -> any Codable & Sendable {
    switch call.name {
    case RestoreRecoveryKey.name, RestoreKeyFromBackup.name:
      opened = try await keyFile.restore(call.savedKey(), isOpen: false, for: call.caller)
      return Nothing()
    case RestoreBackup.name:
      let restored = try await Restore(over: nil, keyFile: keyFile, call: call).run()
      opened = try await keyFile.openStore(mayCreate: false)
      return restored
    default:
      retry()
      throw refusal
    }
  }

  /// The TPM may only have been late, or a file may have been put back.
  private func retry() {
    guard let due = nextTry, due < .now, keyFile.gate.isIdle else { return }
    nextTry = nil
    Loop.spawn { [self] in
      do { opened = try await keyFile.openStore(mayCreate: false) } catch {
        refusal = (error as? MasterKeyFile.Unavailable)?.refusal ?? Refusal(.unavailable, "\(error)")
      }
      nextTry = .now + Self.retryInterval
    }
  }
}
