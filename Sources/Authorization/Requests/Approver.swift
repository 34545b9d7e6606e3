import BiodAuthCore
import BiodEventLoop
import BiodPresence
import BiodProtocol
import BiodStorage

/// Admits a request, and gets it its answer. Every `Presence` that releases anything comes from here.
@Loop struct Approver {
  /// Carries a `Presence`, which cannot be copied, from the task that got it to the request's own.
  @Loop final class Answer {
    var presence: Presence?

    init(_ presence: consuming Presence) { self.presence = consume presence }
  }

  let admission: Admission
  let checker: PresenceChecker
  let pending: PendingRequests
  let windows: ReuseWindows
  let upkeep: Upkeep
  let audit: AuditLog
  let stopWatcher = StopWatcher()

  /// The account that `caller` means, if it may act for that user. A nil `name` is the caller's own. It waits while
  /// that user's secrets and passkeys are being swept, except for a login, which reads none of them.
  func account(named name: String?, for caller: Caller) async throws -> Account {
    let account = try await caller.account(named: name)
    if caller.pamService == nil, caller.interface != .bus { try? await upkeep.sweep([account.owner]) }
    return account
  }

  func owner(named name: String?, for caller: Caller) async throws -> Owner {
    try await account(named: name, for: caller).owner
  }

  func admit(_ caller: Caller, for name: String?, to intent: Intent = Intent()) async throws -> Request {
    try await admission.admit(caller, for: account(named: name, for: caller), to: intent)
  }

  func presence(of account: Account, for caller: Caller, to intent: Intent) async throws -> Presence {
    try await presence(for: admission.admit(caller, for: account, to: intent))
  }

  /// `choose` is told which of a site's accounts the person means.
  func presence(for request: Request, choose: @escaping (Int) -> Void = { _ in }) async throws -> Presence {
    if let presence = try reuse(for: request, given: request.standing) { return presence }
    if request.proof.touch?.prompt == .nobody {
      throw request.refusedMethods[.finger] ?? request.refusedMethods[.password]
        ?? Refusal(.approvalNeeded, "That takes your approval.")
    }
    if let refusal = request.refusedMethods[request.proof.method], !request.shown.approvable { throw refusal }
    let waiting = PendingRequest(request, choose: choose)
    let answer: Answer
    do {
      answer = try await withDeadline(request.deadline) { try await self.answer(waiting) }
    } catch {
      try record(error, of: request)
      throw error
    }
    guard let presence = answer.presence.take() else { throw CancellationError() }
    if let seconds = waiting.shown.reuse, seconds > 0, !presence.isReused {
      windows.open(
        request.windows, atMost: .seconds(seconds), keeping: try checker.keep(presence),
        answered: presence.time)
    }
    return presence
  }

  /// Audits a request that failed.
  func record(_ error: any Error, of request: Request) throws {
    let (refusal, user) = (Refusal(explaining: error), request.owner.name)
    if error is CancellationError || error is CallerStopped || refusal.kind == .timedOut {
      audit.note(.abandoned, user: user, detail: request.detail)
    } else if refusal.kind == .denied {
      try audit.record(.denied, user: user, detail: request.detail, burst: 100)
    } else if ![.wrongFinger, .wrongPasscode, .wrongPassword, .notEnrolled].contains(refusal.kind) {
      audit.note(.refused, user: user, detail: "\(refusal.kind.rawValue), \(request.detail)")
    }
  }

  /// What was typed; or else a finger, what its user does in the dialog or with biodctl, or a window that opens.
  private func answer(_ waiting: PendingRequest) async throws -> Answer {
    let request = waiting.request
    guard request.proof.touch != nil else { return Answer(try await checker.check(request)) }
    var outcome: Result<Void, any Error> = .success(())
    defer { pending.remove(waiting, outcome) }
    do {
      // The finger comes first: if none can answer, that is known before anyone is shown the request.
      return try await firstResult(of: [
        { try await finger(for: waiting) },
        { try await pending.show(waiting) },
        { try await window(for: request) },
        { try await stopWatcher.failWhenStopped(request) },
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
      let presence = try await checker.check(request) {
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
    guard !request.windows.isEmpty else { return nil }
    while true {
      let ends = windows.ends(of: request.windows)
      if ends != nil, let presence = try await reuse(for: request, given: request.lookAgain()) {
        return Answer(presence)
      }
      try await windows.waitUntilOpened(request.windows, after: ends)
    }
  }

  /// A caller that gives a passcode or password has it checked, whether or not a window is open.
  private func reuse(for request: Request, given standing: Request.Standing) throws -> Presence? {
    guard request.proof.touch != nil else { return nil }
    var presence: Presence?
    for earlier in windows.use(request.windows) {
      guard let reused = try checker.reuse(earlier, for: request, given: standing) else { return nil }
      presence = consume reused
    }
    return presence
  }
}
