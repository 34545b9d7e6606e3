import AuthCore
import BiodProtocol
import EventLoop
import Posix

/// The daemon while it has no master key: it serves nothing, says why, and waits for the key.
@Loop final class Standby {
  private static let retryInterval = Duration.seconds(5)

  private let keyFile: MasterKeyFile
  private let refusal: Refusal
  private let changes = Condition()
  private var opened: Store? { didSet { changes.broadcast() } }
  /// Nil during a try.
  private var nextTry: ContinuousClock.Instant? = .now

  init(keyFile: MasterKeyFile, fault: MasterKeyFile.Unavailable) {
    self.keyFile = keyFile
    refusal = Refusal(
      .unavailable,
      "The master key is unavailable: \(fault). Nothing was changed, and passwords still work. "
        + "Run: sudo biodctl recovery-key restore FILE")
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
    guard call.name == RestoreRecoveryKey.name else {
      retry()
      throw refusal
    }
    let restore: RestoreRecoveryKey = try call.parameters()
    opened = try await keyFile.restore(restore.key, for: call.caller)
    return Nothing()
  }

  /// The TPM may only have been late.
  private func retry() {
    guard let due = nextTry, due < .now else { return }
    nextTry = nil
    Loop.spawn { [self] in
      if let store = try? await keyFile.openStore() { opened = store }
      nextTry = .now + Self.retryInterval
    }
  }
}
