import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodStorage

/// The daemon while it has no store, or no key to it: it serves nothing, says why, and waits for them.
@Loop package final class Standby: Restoring {
  private static let retryInterval = Duration.seconds(5)

  private let keyFile: MasterKeyFile
  /// Why nothing is served, and what to do.
  package private(set) var refusal: Refusal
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

  package func restoreKey(from source: SavedKey, for caller: Caller) async throws -> Nothing {
    opened = try await keyFile.restoreKey(from: source, isOpen: false, for: caller.asAdministrator())
    return Nothing()
  }

  package func restoreStore(from source: SavedStore, for caller: Caller) async throws -> RestoredBackup {
    let (store, restored) = try await Restore(
      of: nil, in: keyFile, from: source, for: caller.asAdministrator()
    ).run()
    if let store { opened = store }
    return restored
  }

  /// Tries again in the background: the TPM may only have been late, or a file may have been put back.
  package func retry() {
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
