import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// Gets a request its answer. Every `Presence` that releases anything comes from here.
@Loop final class Approvals {
  /// Carries a `Presence`, which cannot be copied, from the task that got it to the request's own.
  @Loop final class Answer {
    var presence: Presence?

    init(_ presence: consuming Presence) { self.presence = consume presence }
  }

  let stopWatcher = StopWatcher()
  private let checker: PresenceChecker
  private let pending: PendingRequests
  private let windows: ReuseWindows
  private let audit: AuditLog

  init(checker: PresenceChecker, pending: PendingRequests, windows: ReuseWindows, audit: AuditLog) {
    (self.checker, self.pending, self.windows, self.audit) = (checker, pending, windows, audit)
  }

  /// `choose` is told which of a site's accounts the person means.
  func presence(for request: Request, choose: @escaping (Int) -> Void = { _ in }) async throws -> Presence {
    if let presence = try reuse(for: request, given: request.standing) { return presence }
    if let refusal = request.refusedMethods[request.proof.method], !request.shown.approvable { throw refusal }
    let answer = try await audited(request) { [self] in
      try await withDeadline(request.deadline) { [self] in
        request.proof.touch == nil
          ? Answer(try await checker.check(request))
          : try await wait(for: PendingRequest(request, choose: choose))
      }
    }
    guard let presence = answer.presence.take() else { throw CancellationError() }
    if let window = request.window, !presence.isReused {
      windows.open(window, keeping: try checker.keep(presence), from: presence.time)
    }
    return presence
  }

  /// Audits a request that failed.
  func audited<Value>(_ request: Request, _ body: @Loop () async throws -> Value) async throws -> Value {
    do { return try await body() } catch {
      let refusal = Refusal(explaining: error)
      let user = request.owner.name
      if error is CancellationError || error is CallerStopped || refusal.kind == .timedOut {
        audit.note(.abandoned, user: user, detail: request.detail)
      } else if refusal.kind == .denied {
        try audit.record(.denied, user: user, detail: request.detail, burst: 100)
      } else if ![.wrongFinger, .wrongPasscode, .wrongPassword, .notEnrolled].contains(refusal.kind) {
        audit.note(.refused, user: user, detail: "\(refusal.kind.rawValue), \(request.detail)")
      }
      throw error
    }
  }

  /// A finger, what its user does in the dialog or with biodctl, or a window that opens meanwhile.
  private func wait(for waiting: PendingRequest) async throws -> Answer {
    let request = waiting.request
    var outcome: Result<Void, any Error> = .success(())
    defer { pending.remove(waiting, outcome) }
    do {
      // The finger comes first: if none can answer, that is known before anyone is shown the request.
      return try await firstResult(of: [
        { [self] in try await finger(for: waiting) },
        { [pending] in try await pending.show(waiting) },
        { [self] in try await window(for: request) },
        { [stopWatcher] in try await stopWatcher.failWhenStopped(request) },
      ])
    } catch {
      outcome = .failure(error)
      throw error
    }
  }

  /// Nil if no finger can answer, but the user still can with `approve`.
  private func finger(for waiting: PendingRequest) async throws -> Answer? {
    let request = waiting.request
    do {
      let presence = try await checker.check(request) { [pending] in
        request.tell($0)
        pending.note($0, for: waiting)
      }
      return Answer(presence)
    } catch {
      let refusal = Refusal(explaining: error)
      // After three wrong fingers, only a dialog has somebody in front of it who could go on.
      guard request.shown.approvable, !(error is CallerStopped), !Task.isCancelled,
        refusal.kind != .wrongFinger || pending.hasDialog(request.owner)
      else { throw error }
      pending.explain(refusal, for: waiting)
      return nil
    }
  }

  private func window(for request: Request) async throws -> Answer? {
    guard let window = request.window else { return nil }
    while true {
      let end = windows.end(of: window)
      if end != nil, let presence = try await reuse(for: request, given: request.lookAgain()) {
        return Answer(presence)
      }
      try await windows.waitUntilOpened(window, after: end)
    }
  }

  /// A caller that gives a passcode or password has it checked, whether or not a window is open.
  private func reuse(for request: Request, given standing: Request.Standing) throws -> Presence? {
    guard request.proof.touch != nil, let window = request.window, let earlier = windows.use(window) else {
      return nil
    }
    return try checker.reuse(earlier, for: request, given: standing)
  }
}
