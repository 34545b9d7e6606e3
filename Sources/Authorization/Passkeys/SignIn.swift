import BiodCTAP
import BiodChallengeSigner
import BiodEventLoop

/// The answer to a sign-in. With several accounts the client fetches them one by one, and lets the person choose.
@Loop package final class SignIn {
  /// How long a client may take between one account and the next.
  private static let choosingTime = Duration.seconds(30)

  package let count: Int
  /// Whether the person chose the account in biod's own dialog, so that the client need not ask.
  package let wasChosen: Bool
  private let released: ReleasedPasskeys
  private let data: AuthenticatorData
  private let clientDataHash: [UInt8]
  private let salts: Salts?
  private let now: () -> ContinuousClock.Instant
  private var deadline: ContinuousClock.Instant

  init(
    by released: ReleasedPasskeys, wasChosen: Bool = false, signing data: AuthenticatorData,
    _ clientDataHash: [UInt8], salts: Salts? = nil, now: @escaping () -> ContinuousClock.Instant
  ) {
    (self.released, count, self.wasChosen) = (released, released.count, wasChosen)
    (self.data, self.clientDataHash, self.salts) = (data, clientDataHash, salts)
    (self.now, deadline) = (now, now() + Self.choosingTime)
  }

  package func signForNextAccount() throws -> Assertion {
    guard now() < deadline else { throw CTAPError.notAllowed }
    deadline = now() + Self.choosingTime
    return try released.signWithNext(data, clientDataHash, salts: salts)
  }
}
