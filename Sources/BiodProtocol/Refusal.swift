/// Why the daemon said no, with a sentence that names the cause and what to do next.
package struct Refusal: Error, CustomStringConvertible {
  /// The raw values are the names of the Varlink errors.
  package enum Kind: String, CaseIterable, Sendable {
    case invalidInput = "InvalidInput"
    case permissionDenied = "PermissionDenied"
    case passwordRequired = "PasswordRequired"
    case passwordOnly = "PasswordOnly"
    case notEnrolled = "NotEnrolled"
    case notFound = "NotFound"
    case alreadyEnrolled = "AlreadyEnrolled"
    case weakPasscode = "WeakPasscode"
    case wrongFinger = "WrongFinger"
    case wrongPasscode = "WrongPasscode"
    case wrongPassword = "WrongPassword"
    case lockedOut = "LockedOut"
    case timedOut = "TimedOut"
    case tampered = "Tampered"
    case readerUnavailable = "ReaderUnavailable"
    case unavailable = "Unavailable"
  }

  package let kind: Kind
  package let description: String

  package init(_ kind: Kind, _ description: String) {
    self.kind = kind
    self.description = description
  }
}
