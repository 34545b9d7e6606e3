import BiodAuthorization
import BiodEventLoop
import BiodPAMFrames
import BiodProtocol

/// `pam.sock` while the TPM unseals the master key, which can take seconds. The offer is made at once, so that the
/// password can be typed, and a request for a finger waits for the store.
@Loop final class EarlyPAMService {
  /// Six digits may be the password, which the module promises not to keep waiting for two seconds.
  private static let passcodePatience = Duration.milliseconds(1500)

  private let unsealing: Unsealing
  /// Nil if the store could not be opened.
  private let opened: @Loop () async throws -> PAMService?
  /// The hosts that have had an offer, and so have shown a prompt of their own.
  private var prompting: Set<Int32> = []

  init(_ unsealing: Unsealing, opened: @escaping @Loop () async throws -> PAMService?) {
    self.unsealing = unsealing
    self.opened = opened
  }

  func serve(_ connection: ClientConnection) async throws {
    try await PAMCall(on: connection)?.end(with: answer)
  }

  private func answer(_ call: PAMCall) async throws -> Frame {
    let (question, connection) = (call.question, call.connection)
    let methods = try await unsealing.loginMethods(of: call.user, for: call.caller)
    if [.offer, .offerThenFinger].contains(question.kind) {
      if methods.finger { prompting.insert(connection.pid) }
      guard question.kind == .offerThenFinger, methods.finger else { return PAMService.frame(for: methods) }
      call.send(PAMService.frame(for: methods))
    }
    var service: PAMService?
    switch question.kind {
    case .passcode where methods.passcode:
      do { service = try await withDeadline(Self.passcodePatience, opened) } catch is TimedOut {
        let advice = Phrase(
          "The passcode cannot be checked until the TPM answers. Try again, or use the password.")
        return Reply.unavailable.frame(advice.code)
      }
    case .finger where methods.finger, .offerThenFinger:
      // This ends the module's own limit, so it is not for a host that has the password waiting behind it.
      if prompting.contains(connection.pid) || question.stack.waitsForUnlock {
        call.send(Reply.waiting.frame(Phrase("The reader is starting").code))
      }
      service = try await opened()
    default: break
    }
    service?.hasOffered = true
    return try await service?.answer(call) ?? Reply.unavailable.frame()
  }
}
