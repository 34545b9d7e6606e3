import BiodAuthCore
import BiodChallengeSigner
import BiodEventLoop
import BiodPresence

/// Which login session was given which secret in the last minute.
@Loop final class RecentReads {
  private struct Read: Hashable {
    let owner: Owner
    let session: String
    let version: [UInt8]
  }

  private static let limit = 4096

  private var ends: [Read: ContinuousClock.Instant] = [:]
  private let now: () -> ContinuousClock.Instant

  init(now: @escaping () -> ContinuousClock.Instant) { self.now = now }

  func note(_ secret: StoredSecret, by request: Request) {
    guard !secret.protection.isOpen, let read = read(of: secret, by: request) else { return }
    if ends.count >= Self.limit { ends = [:] }
    ends[read] = now() + .seconds(60)
  }

  /// Whether this session was given the secret, and `isSame`. A wrong value ends that, so that another program in the
  /// session cannot try one guess after another.
  func confirm(_ secret: StoredSecret, for request: Request, isSame: () throws -> Bool) rethrows -> Bool {
    guard let read = read(of: secret, by: request), let end = ends.removeValue(forKey: read), now() < end,
      try isSame()
    else { return false }
    ends[read] = end
    return true
  }

  private func read(of secret: StoredSecret, by request: Request) -> Read? {
    request.session.map { Read(owner: secret.owner, session: $0, version: secret.version) }
  }
}
