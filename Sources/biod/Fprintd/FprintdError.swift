import BiodAuthorization
import BiodBus
import BiodProtocol

/// The errors and status words of fprintd's API.
enum FprintdError {
  static let unclaimed = named("ClaimDevice", "Device was not claimed before use")
  static let noPrints = named("NoEnrolledPrints", "No fingerprints are enrolled")
  static let noAction = named("NoActionInProgress", "There is nothing to stop")
  static let noDevice = named("NoSuchDevice", "No devices available")
  static let badFinger = named("InvalidFingername", "That is not the name of a finger")
  static let leftOnChip = named(
    "PrintsNotDeletedFromDevice", "The reader kept a print; see biodctl chip list")

  static func inUse(_ message: String) -> BusError { named("AlreadyInUse", message) }

  /// Clients show the message, and scripts look for its first words.
  static func releaseFailed(_ error: any Error) -> BusError {
    named("Internal", "Release failed with error: \(Refusal(explaining: error))")
  }

  static func from(_ error: any Error) -> BusError {
    if let error = error as? BusError, error.name.hasPrefix(FprintdService.name) { return error }
    let refusal = Refusal(explaining: error)
    return switch refusal.kind {
    case .notEnrolled: noPrints
    case .permissionDenied, .passwordOnly, .lockedOut, .tampered, .wouldInvalidate:
      named("PermissionDenied", refusal.description)
    default: named("Internal", refusal.description)
    }
  }

  static func verifyStatus(for error: any Error) -> String {
    let isMiss =
      error is CancellationError || error as? ReaderError == .notOnChip
      || [.wrongFinger, .lockedOut].contains((error as? Refusal)?.kind)
    return isMiss ? "verify-no-match" : "verify-" + fault(error)
  }

  static func enrollStatus(for error: any Error) -> String {
    if error is CancellationError { return "enroll-failed" }
    if error as? ReaderError == .chipFull { return "enroll-data-full" }
    return Refusal(explaining: error).kind == .alreadyEnrolled ? "enroll-duplicate" : "enroll-" + fault(error)
  }

  /// What follows "verify-" or "enroll-".
  static func status(for scan: BadScan) -> String {
    switch scan {
    case .unclear: "retry-scan"
    case .tooShort: "swipe-too-short"
    case .offCentre: "finger-not-centered"
    case .notLifted: "remove-and-retry"
    }
  }

  private static func fault(_ error: any Error) -> String {
    [.unplugged, .garbled, .tooHot].contains(error as? ReaderError) ? "disconnected" : "unknown-error"
  }

  private static func named(_ name: String, _ message: String) -> BusError {
    BusError(name: "\(FprintdService.name).Error.\(name)", message)
  }
}
