/// Why something was not done, with a sentence that can be shown as it is.
public struct Problem: Error, Equatable, Sendable, CustomStringConvertible {
  /// What kind of no it was. The raw values end the `type` of the API's problem details.
  public enum Kind: String, CaseIterable, Sendable {
    case invalidRequest = "invalid-request"
    /// ``Problem/faults`` says what is wrong with each field.
    case invalidFields = "invalid-fields"
    /// The email, provider or key belongs to an account already, or the account has no room for the change.
    case conflict
    case invalidCredentials = "invalid-credentials"
    /// The device is not registered, or no longer. Sign in another way, and enable it again.
    case unknownDevice = "unknown-device"
    case invalidStatement = "invalid-statement"
    /// A mailed link or a provider's answer that is spent, late or altered.
    case invalidLink = "invalid-link"
    /// The account signs in by password and device together, and one of them was missing.
    case twoStepRequired = "two-step-required"
    /// The access token needs refreshing.
    case tokenExpired = "token-expired"
    case sessionExpired = "session-expired"
    case signInRequired = "sign-in-required"
    /// This takes a sign-in within the last five minutes.
    case recentSignInRequired = "recent-sign-in-required"
    case accountLocked = "account-locked"
    /// The operator does not allow it, or the token is only for a backend to check.
    case notAllowed = "not-allowed"
    /// Registering here takes the link that has just been mailed.
    case linkRequired = "link-required"
    /// An account that never proved this email has it. Ask the user the description's question, and call again
    /// with `madeAccount`. Nothing has been spent or changed.
    case answerRequired = "answer-required"
    case notFound = "not-found"
    case methodNotAllowed = "method-not-allowed"
    case tooLarge = "too-large"
    case headersTooLarge = "headers-too-large"
    case unsupportedMediaType = "unsupported-media-type"
    /// ``Problem/retryAfter`` says when to try again.
    case tooManyAttempts = "too-many-attempts"
    /// The server, a provider or `biod` is failing. Try again.
    case unavailable

    // The rest arise only in the client.

    case offline
    case wrongFinger = "wrong-finger"
    case wrongPasscode = "wrong-passcode"
    /// The finger or passcode is locked, or cannot be used now. The password still works.
    case deviceUnusable = "device-unusable"
    /// The user cancelled, or said no.
    case cancelled
  }

  /// What is wrong with one field of a form.
  public struct Fault: Codable, Equatable, Sendable {
    public enum Field: String, Codable, Sendable {
      case email, name, password, confirmation, current, audience
    }

    public let field: Field
    public let detail: String

    public init(_ field: Field, _ detail: String) { (self.field, self.detail) = (field, detail) }
  }

  public let kind: Kind
  public let description: String
  public let faults: [Fault]
  /// In seconds.
  public let retryAfter: Int?

  public init(_ kind: Kind, _ description: String, faults: [Fault] = [], retryAfter: Int? = nil) {
    (self.kind, self.description, self.faults, self.retryAfter) = (kind, description, faults, retryAfter)
  }
}

// What the server, the client and the in-memory service all have to say.
extension Problem {
  package static let emailTaken: Problem = Problem(
    .conflict, "An account with this email already exists",
    faults: [Fault(.email, "An account with this email already exists")])
  package static let invalidCredentials: Problem = Problem(.invalidCredentials, "Invalid email or password")
  package static let signInRequired: Problem = Problem(.signInRequired, "Please log in to continue")
  package static let sessionExpired: Problem = Problem(
    .sessionExpired, "Your session has expired for security. Please log in again.")
  package static let recentSignInRequired: Problem = Problem(
    .recentSignInRequired, "For your security, please log in again first.")
  package static let verificationRequired: Problem = Problem(
    .notAllowed,
    "This service takes a verified email. Open the link that was mailed to you, or ask for it again.")
  package static let noSuchAddress: Problem = Problem(.notFound, "There is nothing at this address.")
  package static let setupFailed: Problem = Problem(.unavailable, "Security setup failed. Please try again.")
  package static let offline: Problem = Problem(.offline, "No internet connection")
  package static let wrongFinger: Problem = Problem(.wrongFinger, "Biometric authentication failed")
  package static let unknownDevice: Problem = Problem(
    .unknownDevice, "This device is not registered. Sign in with your password, and enable it again.")

  /// So that one can be caught by name.
  package static func ~= (pattern: Problem, error: any Error) -> Bool { error as? Problem == pattern }

  package static func unless(noneOf faults: [Fault]) throws(Problem) {
    guard !faults.isEmpty else { return }
    throw Problem(.invalidFields, faults.map(\.detail).joined(separator: ". "), faults: faults)
  }

  package static func tooManyAttempts(_ what: String, seconds: Int) -> Problem {
    let wait = seconds > 60 ? "\((seconds + 59) / 60) minutes" : "\(seconds) second\(seconds == 1 ? "" : "s")"
    return Problem(.tooManyAttempts, "Too many \(what). Try again in \(wait).", retryAfter: seconds)
  }

  package var status: Int {
    switch kind {
    case .invalidRequest, .cancelled: 400
    case .invalidCredentials, .unknownDevice, .invalidStatement, .tokenExpired, .sessionExpired,
      .signInRequired,
      .wrongFinger, .wrongPasscode:
      401
    case .twoStepRequired, .recentSignInRequired, .accountLocked, .notAllowed, .linkRequired, .deviceUnusable:
      403
    case .notFound: 404
    case .methodNotAllowed: 405
    case .conflict, .answerRequired: 409
    case .invalidLink: 410
    case .tooLarge: 413
    case .unsupportedMediaType: 415
    case .invalidFields: 422
    case .tooManyAttempts: 429
    case .headersTooLarge: 431
    case .unavailable, .offline: 503
    }
  }
}
