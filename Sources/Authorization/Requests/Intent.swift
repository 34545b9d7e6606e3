import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// What a caller wants the user's presence for. Admission makes a `Request` of it.
@Loop struct Intent {
  /// It starts "{who} wants to".
  var sentence = Phrase("{who} wants to confirm that it is you")
  var proof = Proof.finger
  /// Why, in the caller's own words.
  var reason: String?
  var item: WaitingRequest.Item?
  /// The item's policy: it throws for a method that will not do.
  var allow: (AuthMethod) throws -> Void = { _ in }
  /// A site's accounts.
  var accounts: [String]?
  var isFromBrowser = false
  var ssh: SSHUse?
  /// For each item that it uses: what names it as it is now, and the length of its reuse window.
  var reuse: [(item: [UInt8], seconds: Int)] = []
  var isEnrolment = false
  /// For a caller that takes notices as they are, and not as sentences.
  var hear: (@Loop (Notice) -> Void)?
}

// Where a request is shown, and for how long.
extension Intent {
  private static let usualTime = Duration.seconds(30)

  func place(for caller: Caller, of owner: Owner, isLockScreen: Bool) -> Claimant.Place {
    if isEnrolment { return .enrolment }
    if isLockScreen { return .lockScreen }
    let prompt = proof.touch?.prompt ?? .dialog
    switch caller.interface {
    case .bus: return .busClient
    case .pam(let service) where prompt == .terminal: return service == "polkit-1" ? .polkitDialog : .prompt
    case .pam: return .fingerStack(mayBeLockScreen: caller.stack.naming == .fprintds)
    case .varlink where prompt != .dialog: return .prompt
    case .varlink, .ssh, .ctap, .passkeyDevice:
      return .dialog(
        user: owner.id,
        subject: [caller.program, sentence.description, item?.name ?? ""].joined(separator: "\n"))
    }
  }

  func claimant(id: Int, for caller: Caller, at place: Claimant.Place, within deadline: Duration?) -> Claimant
  {
    let time = caller.stack.timeout ?? Self.usualTime
    let hasOwnLimit =
      [.lockScreen, .enrolment, .busClient].contains(place) || deadline.map { $0 <= time } == true
    // A lock screen asks only once. fprintd's other clients expect to hear of each fault.
    let asksOnce = caller.stack.waitsForUnlock || caller.interface == .bus && place == .lockScreen
    return Claimant(
      id: id, name: caller.name, uid: caller.frontEnd.process?.realUID, place: place,
      start: caller.stack.wasPaused ? .paused : proof.touch?.isPicked == true ? .picked : .newcomer,
      listeningTime: hasOwnLimit ? nil : time,
      patience: asksOnce ? .heatAndUnplugging : place == .busClient ? .none : .heat)
  }

  func deadline(for caller: Caller, at place: Claimant.Place, isApprovable: Bool) -> Duration? {
    if isEnrolment { return .seconds(300) }
    // A password's check may be delayed after wrong ones.
    guard let touch = proof.touch else { return proof.method == .password ? .seconds(90) : Self.usualTime }
    switch caller.interface {
    case .bus: return nil
    case .pam: return place.canPause ? nil : caller.stack.timeout
    // A browser cancels its request when the site stops waiting. WebAuthn advises sites to wait this long at most.
    // pam_u2f, OpenSSH and systemd never do, and a password may be waiting behind them.
    case .ctap, .passkeyDevice: return isFromBrowser ? .seconds(600) : Self.usualTime
    // A minute is long enough to open another terminal and approve it there.
    case .varlink, .ssh: return touch.prompt == .terminal ? nil : isApprovable ? .seconds(60) : Self.usualTime
    }
  }

  var refusedMethods: [AuthMethod: Refusal] {
    var refused: [AuthMethod: Refusal] = [:]
    for method in [AuthMethod.finger, .passcode, .password] {
      do { try allow(method) } catch { refused[method] = Refusal(explaining: error) }
      if method != .finger, proof.touch?.isOnlyMethod == true {
        refused[method] = Refusal(.fingerOnly, Phrase("That request takes only a finger."))
      }
    }
    return refused
  }
}
