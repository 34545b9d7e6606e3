import BiodPosix
import BiodReports

/// Why a command failed, as a person and a script are told.
package struct Failure: Error {
  /// In the spelling of the daemon's errors, such as NotFound.
  let kind: String
  let message: String
  /// 1 refused, 2 bad usage, 3 unavailable.
  let status: Int32

  /// For an account server's problem, whose `kind` is spelled as in `not-found`. It exits as a refusal of `like` does.
  package init(problem kind: String, _ message: String, like: Refusal.Kind) {
    self.kind = kind.split(separator: "-").map { $0.prefix(1).uppercased() + $0.dropFirst() }.joined()
    self.message = message
    status = [.invalidInput: 2, .readerUnavailable: 3, .unavailable: 3][like] ?? 1
  }

  package init(_ refusal: Refusal, status: Int32) {
    (kind, message, self.status) = (refusal.kind.rawValue, refusal.description, status)
  }

  init(_ error: any Error) {
    let isBadUsage = error is Options.Mistake || error is NotText
    let refusal = error as? Refusal ?? Refusal(isBadUsage ? .invalidInput : .unavailable, "\(error)")
    self =
      error as? Failure ?? Failure(problem: refusal.kind.rawValue, refusal.description, like: refusal.kind)
  }
}
