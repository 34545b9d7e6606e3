import BiodAuthCore
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

// Waiting for the user's answer to a request.
extension Authority {
  /// Shows the request to its user, checks their presence, and hands that to `use`. An approvable request
  /// outlasts a missing or locked reader, since the user can still answer it with `approve`.
  /// Whoever gives `result` can end the wait by settling it.
  func withPresence<Value: Sendable>(
    for request: Request, to action: String, by proof: Proof, within limit: Duration?,
    about subject: Subject? = nil, result: Promise<Value>? = nil,
    _ use: @escaping @Loop (consuming Presence) throws -> Value
  ) async throws -> Value {
    let result = result ?? Promise<Value>()
    let finish: PendingRequests.Finish = { presence in
      guard !result.isSettled else { return }
      do { result.fulfil(try use(presence)) } catch {
        result.fail(error)
        throw error
      }
    }
    // No notification for a lock screen, which shows its own, or when no touch is needed.
    let isShown = proof.isFinger && !request.claimant.isLockScreen
    let shown = describe(request, to: action, subject, by: proof)
    let id = shown.id
    let checking = Loop.spawn { [self] in
      var watched = request
      watched.tell = { [pending] in
        request.tell($0)
        pending.note(id, $0)
      }
      do {
        let presence = try await checker.check(proof, for: watched)
        try finish(presence)
      } catch {
        let refusal = Refusal(explaining: error)
        // After three wrong fingers, only a dialog has somebody in front of it who could go on.
        guard shown.approvable, !(error is CallerStopped),
          refusal.kind != .wrongFinger || pending.hasDialog(request.owner)
        else { return result.fail(error) }
        pending.explain(id, refusal)
      }
    }
    // After the check is queued: if no finger can answer, that is known before a watcher hears of it.
    if isShown {
      pending.add(shown, of: request.owner, approve: finish, deny: result.fail) { subject?.choose($0) }
    }
    let timer = limit.map { Watch(every: $0) { result.fail(TimedOut()) } }
    defer {
      timer?.cancel()
      checking.cancel()
      pending.remove(id)
    }
    return try await audited(request) {
      guard proof.isFinger else { return try await result.value() }
      return try await stopWatcher.watching(request, end: { result.fail(CallerStopped()) }, result.value)
    }
  }

  package func listRequests(_ call: ListRequests, for caller: Caller) async throws -> RequestList {
    let owner = try await owner(named: call.user, for: caller)
    if call.dialog == true { pending.noteDialog(caller, of: owner) }
    let list = try await pending.list(for: owner, after: call.seen)
    guard list.requests.contains(where: { $0.methods.contains(.passcode) }),
      checker.obstacles(to: try await admit(caller, for: call.user)).passcode != nil
    else { return list }
    let requests = list.requests.map { request in
      var request = request
      request.methods.removeAll { $0 == .passcode }
      return request
    }
    return RequestList(requests: requests, revision: list.revision)
  }

  /// Answers a waiting request with the approver's own passcode or password.
  package func approve(_ call: Approve, for caller: Caller) async throws -> Nothing {
    let approver = try await admit(caller, for: call.user)
    guard !call.proof.isFinger else {
      throw Refusal(.invalidInput, "Approving takes the passcode or the password.")
    }
    _ = try pending.approval(for: call.id, of: approver.owner, by: call.proof)
    // A wrong passcode may have been the last that is allowed.
    defer { pending.changed(for: approver.owner) }
    let presence = try await checker.check(call.proof, for: approver)
    try pending.approval(for: call.id, of: approver.owner, by: call.proof)(presence)
    return Nothing()
  }

  package func chooseAccount(_ call: ChooseAccount, for caller: Caller) async throws -> Nothing {
    try await pending.choose(call.account, for: call.id, of: owner(named: call.user, for: caller))
    return Nothing()
  }

  package func deny(_ call: Deny, for caller: Caller) async throws -> Nothing {
    try await pending.deny(call.id, of: owner(named: call.user, for: caller))
    return Nothing()
  }

  /// Audits a request that failed.
  func audited<Value>(_ request: Request, _ body: @Loop () async throws -> Value) async throws -> Value {
    do { return try await body() } catch {
      let refusal = Refusal(explaining: error)
      let user = request.owner.name
      if error is CancellationError || error is TimedOut || error is CallerStopped {
        store.audit.note(.abandoned, user: user, detail: request.detail)
      } else if refusal.kind == .denied {
        try store.audit.record(.denied, user: user, detail: request.detail, burst: 100)
      } else if ![.wrongFinger, .wrongPasscode, .wrongPassword, .notEnrolled].contains(refusal.kind) {
        store.audit.note(.refused, user: user, detail: "\(refusal.kind.rawValue), \(request.detail)")
      }
      throw error
    }
  }
}

extension Proof {
  /// How long a request with this proof may wait. A password's check may be delayed after wrong ones.
  var timeLimit: Duration { .seconds(password == nil ? 30 : 90) }

  var method: AuthMethod { password != nil ? .password : passcode != nil ? .passcode : .finger }
}
