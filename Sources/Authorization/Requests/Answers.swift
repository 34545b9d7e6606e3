import BiodBiometricBridge
import BiodEventLoop
import BiodPresence
import BiodProtocol

/// What a user does with a request that waits: in the dialog, on its notification, or with biodctl.
@Loop package struct Answers {
  let approver: Approver
  let checker: PresenceChecker
  let pending: PendingRequests
  let windows: ReuseWindows
  let queue: TurnQueue

  package func listRequests(_ call: ListRequests, for caller: Caller) async throws -> RequestList {
    let owner = try await approver.owner(named: call.user, for: caller)
    if call.dialog == true { pending.noteDialog(caller, of: owner) }
    let list = try await pending.list(for: owner, after: call.seen)
    guard list.requests.contains(where: { $0.methods.contains(.passcode) }),
      checker.obstacles(to: try await approver.admit(caller, for: call.user)).passcode != nil
    else { return list }
    let requests = list.requests.map { request in
      var request = request
      request.methods.removeAll { $0 == .passcode }
      return request
    }
    return RequestList(requests: requests, revision: list.revision)
  }

  package func pick(_ call: Pick, for caller: Caller) async throws -> Nothing {
    if let id = call.id {
      try pick(id, as: await approver.admit(caller, for: call.user))
    } else {
      try await pickOwnRequest(of: caller)
    }
    return Nothing()
  }

  /// For Enter at a prompt.
  package func pickOwnRequest(of caller: Caller) async throws {
    guard let own = pending.request(from: caller) else { return }
    // Whoever types at its terminal now may be far away.
    if let refusal = try await own.request.lookAgain().passwordOnly { return own.answer.fail(refusal) }
    pick(own)
  }

  /// Answers a waiting request with the caller's own passcode or password, or picks it and waits for its finger.
  package func approve(_ call: Approve, for caller: Caller) async throws -> Nothing {
    let answerer = try await approver.admit(caller, for: call.user, to: Intent(proof: call.proof))
    let waiting = try pending.request(call.id, of: answerer.owner)
    if let touch = call.proof.touch {
      try pick(call.id, as: answerer)
      // After Ctrl-C, the next touch must not approve it.
      defer { queue.handle(.pickWithdrawn(call.id)) }
      try await pending.follow(waiting, for: caller) {
        caller.report($0.saying(howToPick: call.id, at: touch.prompt))
      }
      return Nothing()
    }
    guard waiting.request.shown.approvable else {
      throw Refusal(.fingerOnly, "That request takes a finger, or an answer at its own prompt.")
    }
    if let refusal = waiting.request.refusedMethods[call.proof.method] { throw refusal }
    // A wrong passcode may have been the last that is allowed.
    defer { pending.changed(waiting) }
    let presence = try await checker.check(answerer)
    try pending.request(call.id, of: answerer.owner).answer.fulfil(Approver.Answer(presence))
    return Nothing()
  }

  package func chooseAccount(_ call: ChooseAccount, for caller: Caller) async throws -> Nothing {
    try await pending.choose(
      call.account, for: pending.request(call.id, of: approver.owner(named: call.user, for: caller)))
    return Nothing()
  }

  package func chooseReuse(_ call: ChooseReuse, for caller: Caller) async throws -> Nothing {
    let chooser = try await approver.admit(caller, for: call.user)
    if let refusal = chooser.standing.passwordOnly { throw refusal }
    try pending.choose(reuse: call.seconds, for: pending.request(call.id, of: chooser.owner))
    return Nothing()
  }

  /// Takes back the approvals that are still being reused.
  package func endReuse(_ call: EndReuse, for caller: Caller) async throws -> Nothing {
    windows.close(ofUser: try await approver.owner(named: call.user, for: caller).uid)
    return Nothing()
  }

  package func deny(_ call: Deny, for caller: Caller) async throws -> Nothing {
    let waiting = try await pending.request(call.id, of: approver.owner(named: call.user, for: caller))
    waiting.answer.fail(Refusal(.denied, Phrase("The request was denied.")))
    return Nothing()
  }

  /// Only the person at the machine can say what they are looking at.
  private func pick(_ id: Int, as picker: Request) throws {
    let waiting = try pending.request(id, of: picker.owner)
    if let refusal = picker.standing.passwordOnly ?? waiting.obstacle { throw refusal }
    pick(waiting)
  }

  /// The queue says so again if it stays paused.
  private func pick(_ waiting: PendingRequest) {
    if waiting.isPaused { pending.note(.queue(.soon), for: waiting) }
    queue.handle(.picked(waiting.request.claimant.id))
  }
}
