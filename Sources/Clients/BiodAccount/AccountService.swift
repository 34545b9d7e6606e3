@_exported import BiodAccountProtocol
@_exported import BiodKit

/// All that an app's screens need to know.
public enum AccountState: Equatable, Sendable {
  /// With the reason, if the last attempt failed or the session ended by itself.
  case signedOut(Problem?)
  case signingIn
  /// `isOffline` means that the server could not be reached, and the user is known from an unexpired token.
  case signedIn(User, isOffline: Bool)
}

/// An app's account: ``AccountClient`` for real, and ``InMemoryAccountService`` in the app's own tests.
///
/// Each way of signing in passes through ``AccountState/signingIn``. If it fails, a session that was live
/// before goes on.
public protocol AccountService: Sendable {
  /// The state now.
  var state: AccountState { get }

  /// The state now, and then each change.
  func states() -> AsyncStream<AccountState>

  /// Whether anyone has signed in on this machine before. If not, offer registration first.
  var knowsAccount: Bool { get }

  /// Takes up the session that an earlier process left. Call it at launch.
  @discardableResult func resume() async throws(Problem) -> User

  /// Makes an account and signs it in. A guest who is signed in becomes that account, and keeps their id.
  /// Where registration is not open, this mails a link and throws ``Problem/Kind/linkRequired``; go on with
  /// ``AccountClient/register(name:password:link:)``.
  @discardableResult func register(_ form: Registration) async throws(Problem) -> User

  /// Makes an account with no email, where the operator allows guests.
  @discardableResult func continueAsGuest() async throws(Problem) -> User

  /// Just after ``signInWithDevice(reason:using:)`` has thrown ``Problem/Kind/twoStepRequired``, this is the
  /// second step.
  @discardableResult func signIn(email: String, password: String) async throws(Problem) -> User

  /// Signs in by the key that ``enableDevice(_:)`` made. `reason` is shown with the prompt.
  @discardableResult func signInWithDevice(reason: String, using proof: Proof) async throws(Problem) -> User

  /// Makes a key on this machine, and registers it. It takes a sign-in within the last five minutes.
  @discardableResult func enableDevice(_ method: DeviceMethod) async throws(Problem) -> Device

  /// A bearer token for your backend, refreshed if it is near its end. It passes the server's `GET /v1/session`,
  /// and can change nothing.
  func accessToken() async throws(Problem) -> String

  /// A JWT for the backend at the URL `audience`, which checks it against the server's `/.well-known/jwks.json`.
  /// It lasts five minutes. Call this for each request: the server is asked only when the last one is near its end.
  func accessToken(audience: String) async throws(Problem) -> String

  /// Call this at each key press or click; it is cheap. Without it the session ends at the idle limit.
  func noteActivity()

  /// Ends the session, and deletes every token. False if the server could not be told, as when offline: its
  /// side then ends at the idle limit.
  @discardableResult func signOut() async -> Bool
}

extension Problem {
  /// Puts what `biod` has refused in the words of a sign-in.
  init(_ error: any Error) {
    guard let refusal = error as? Refusal else {
      self = error as? Problem ?? Problem(.unavailable, "\(error)")
      return
    }
    self =
      switch refusal.kind {
      case .wrongFinger: .wrongFinger
      case .wrongPasscode: Problem(.wrongPasscode, "Incorrect passcode")
      case .cancelled, .denied, .timedOut: Problem(.cancelled, refusal.description)
      case .invalidated:
        Problem(
          .unknownDevice,
          "A finger has been added since this device was enabled. Sign in with your password, and enable it again."
        )
      case .notFound: .unknownDevice
      case .unavailable: Problem(.unavailable, MethodOffer.biodFailing)
      default: Problem(.deviceUnusable, refusal.description)
      }
  }
}
