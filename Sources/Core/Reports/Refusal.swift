/// Why a request was refused, with a sentence that names the cause and what to do next.
public struct Refusal: Error, CustomStringConvertible {
  /// What kind of no it was. The raw values are the names of the Varlink errors.
  public enum Kind: String, Codable, Sendable {
    /// A name, size or option is not acceptable.
    case invalidInput = "InvalidInput"
    /// The caller may not do this, whatever it proves.
    case permissionDenied = "PermissionDenied"
    /// This change takes the user's password.
    case passwordRequired = "PasswordRequired"
    /// Neither a finger nor a passcode is taken from this caller, or for this account.
    case passwordOnly = "PasswordOnly"
    /// The item has the `finger` policy, and another method was offered.
    case fingerOnly = "FingerOnly"
    /// This takes the user's approval, and the caller said that nobody was to be asked.
    case approvalNeeded = "ApprovalNeeded"
    /// The change would invalidate, replace or remove something, and the caller has not agreed to that.
    case wouldInvalidate = "WouldInvalidate"
    /// The item has the `finger` policy, and since it was made a finger has been enrolled, or the last deleted.
    case invalidated = "Invalidated"
    /// The user has no finger, passcode or device key, whichever was needed.
    case notEnrolled = "NotEnrolled"
    /// There is no item or request by that name.
    case notFound = "NotFound"
    /// There is a key by that name already.
    case alreadyExists = "AlreadyExists"
    case alreadyEnrolled = "AlreadyEnrolled"
    /// The user has as many items, or as many bytes of them, as one user may.
    case limitReached = "LimitReached"
    /// A key file or a certificate is damaged, of a type that biod does not hold, or for another key.
    case unsuitable = "Unsuitable"
    case weakPasscode = "WeakPasscode"
    /// Every try was a wrong finger.
    case wrongFinger = "WrongFinger"
    case wrongPasscode = "WrongPasscode"
    case wrongPassword = "WrongPassword"
    /// This method has had too many wrong tries. Another will unlock it.
    case lockedOut = "LockedOut"
    case timedOut = "TimedOut"
    /// The user pressed Deny.
    case denied = "Denied"
    /// The calling task was cancelled.
    case cancelled = "Cancelled"
    /// Something stored was altered.
    case tampered = "Tampered"
    /// There is no reader that could be used, or it failed.
    case readerUnavailable = "ReaderUnavailable"
    /// The daemon does not answer, or cannot use its store.
    case unavailable = "Unavailable"
  }

  public let kind: Kind
  package let phrase: Phrase

  /// A sentence for the user, in English.
  public var description: String { phrase.description }

  public init(_ kind: Kind, _ description: String) { self.init(kind, Phrase(verbatim: description)) }

  /// For what a window, a notification or a login's prompt may show.
  package init(_ kind: Kind, _ phrase: Phrase) { (self.kind, self.phrase) = (kind, phrase) }
}

extension Refusal {
  package static func keyExists(_ name: String) -> Refusal {
    Refusal(.alreadyExists, Phrase("There is a key called \(name) already. Choose another name."))
  }

  /// The remedy when the daemon's PAM service needs more than a password.
  package static let passwordOnlyStack: Phrase =
    Phrase(
      "In /etc/pam.d/biod, replace the auth lines with your password module alone, such as: \("auth required pam_unix.so")"
    )
}
