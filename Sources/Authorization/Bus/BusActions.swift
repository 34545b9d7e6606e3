import BiodAuthCore
import BiodEnrollment
import BiodEventLoop
import BiodPresence
import BiodProtocol
import BiodSQLite

/// What happens during an action on the bus, before its result.
package enum ScanEvent {
  /// The reader listens: for this finger, or for any.
  case listening(Finger?)
  case badScan(BadScan)
  case stagePassed
}

/// An action that has been allowed, and has not started. It runs only once.
package typealias AllowedAction = @Loop () async throws -> Void

/// Verifying, enrolling and deleting for a client on the bus. fprintd's API answers a call before the action
/// starts, so each of these checks and then returns the action. polkit may take minutes to answer, so they call
/// `recheck` after each wait: the client may have lost its claim meanwhile.
@Loop package struct BusActions {
  let approver: Approver
  let checker: PresenceChecker
  let logins: Logins
  let lockScreens: LockScreens
  let fingers: Fingers
  let credentials: CredentialStore

  package func allowVerifying(
    _ asked: Finger?, of user: BusUser, on handle: ReaderHandle, recheck: () throws -> Void,
    tell: @escaping @Loop (ScanEvent) -> Void
  ) async throws -> AllowedAction {
    let reader = handle.reader
    try await user.client.require(.verify)
    let hear = scanEvents(for: tell)
    func intent(_ finger: Finger?) -> Intent {
      Intent(proof: .touch(Proof.Touch(finger: finger, tries: 1)), hear: hear)
    }
    let first = try await admit(user, to: intent(asked), recheck: recheck)
    let usable = try checker.usableFingers(
      asked, for: first, ifLidOpens: waitsForLid(first, to: asked, on: handle))
    // Clients expect a reader that cannot identify to take only the finger that it names.
    let finger = asked ?? (reader.canIdentify ? nil : usable.first { $0.reader == reader.identity }?.finger)
    var admitted: Request? =
      finger == asked ? first : try await admit(user, to: intent(finger), recheck: recheck)
    return once {
      try await user.caller.repeatingAfterStops {
        let request = try await lockScreens.admitWhile {
          waitsForLid($0, to: finger, on: handle)
        } admitting: {
          if let first = admitted.take() { first } else { try await admit(user, to: intent(finger)) }
        }
        _ = try await logins.logIn(request, for: user.caller)
      }
    }
  }

  package func allowEnrolling(
    _ finger: Finger, of user: BusUser, on handle: ReaderHandle, recheck: () throws -> Void,
    tell: @escaping @Loop (ScanEvent) -> Void
  ) async throws -> AllowedAction {
    let owner = try await approver.owner(named: user.name, for: user.caller)
    let permit = try await user.client.permitChange(warningOf: fingers.items.loss(by: .adding, for: owner))
    let intent = Intent(
      isEnrolment: true,
      hear: { notice in
        if case .badScan(let scan) = notice { tell(.badScan(scan)) }
        if case .stage(let done, _) = notice, done > 0 { tell(.stagePassed) }
      })
    let consent = Consent(to: try await admit(user, to: intent, recheck: recheck), by: permit)
    return once { try await fingers.enroll(finger, on: handle.reader, style: .counted, with: consent) }
  }

  /// One finger on this reader, or all. The action returns how many of them stayed on the chip.
  package func allowDeleting(
    _ finger: Finger?, of user: BusUser, on handle: ReaderHandle, recheck: () throws -> Void
  ) async throws -> @Loop () async throws -> Int {
    func chosen(of owner: Owner) throws -> [EnrolledFinger] {
      try credentials.of(owner).fingers(finger, on: handle.reader)
    }
    let owner = try await approver.owner(named: user.name, for: user.caller)
    let loss = try fingers.items.loss(
      by: fingers.changeOfItems(deleting: chosen(of: owner), of: owner), for: owner)
    let permit = try await user.client.permitChange(warningOf: loss)
    let request = try await admit(user, recheck: recheck)
    let entries = try chosen(of: request.owner)
    guard !entries.isEmpty else { throw Refusal(.notEnrolled, "No such finger is enrolled.") }
    return once { try await fingers.delete(entries, with: Consent(to: request, by: permit)) }
  }

  private func once<Value>(_ action: @escaping @Loop () async throws -> Value)
    -> @Loop () async throws -> Value
  {
    var unused: (@Loop () async throws -> Value)? = action
    return {
      guard let action = unused.take() else {
        throw Refusal(.permissionDenied, "That has been done already.")
      }
      return try await action()
    }
  }

  private func admit(_ user: BusUser, to intent: Intent = Intent(), recheck: () throws -> Void = {})
    async throws -> Request
  {
    try recheck()
    _ = try await user.client.caller()  // It fails if the client has left the bus.
    let request = try await approver.admit(user.caller, for: user.name, to: intent)
    try recheck()
    return request
  }

  private func scanEvents(for tell: @escaping @Loop (ScanEvent) -> Void) -> @Loop (Notice) -> Void {
    var isCued = false
    return { notice in
      if case .badScan(let scan) = notice { tell(.badScan(scan)) }
      guard case .touch(let selected, _) = notice, !isCued else { return }
      isCued = true
      tell(.listening(selected))
    }
  }

  /// A locker asks only once: as the lid shuts, or on waking, which logind may announce before it knows
  /// that the lid has opened.
  private func waitsForLid(_ request: Request, to finger: Finger?, on handle: ReaderHandle) -> Bool {
    (request.claimant.place == .lockScreen || handle.readers.justWoke)
      && checker.isOnlyLidInTheWay(of: request, to: finger)
  }
}
