import BiodAuthCore
import BiodEnrollment
import BiodProtocol

/// The key, secret or site that a request is about, and its policy's rule for what the request does to it.
struct Subject {
  let item: WaitingRequest.Item?
  let allow: (AuthMethod?) throws -> Void
  /// A site's accounts. If there are several, `choose` is told which of them the person means.
  var accounts: [String] = []
  var choose: (Int) -> Void = { _ in }

  init(_ item: WaitingRequest.Item?, _ allow: @escaping (AuthMethod?) throws -> Void) {
    self.item = item
    self.allow = allow
  }
}

extension Caller {
  var prompting: Request.Prompting {
    switch interface {
    case .pam, .bus: .always
    case .varlink: .optional
    case .ssh, .ctap, .passkeyDevice: .never
    }
  }
}

extension Authority {
  /// A request for a finger as its user sees it, with what may be typed in the finger's place.
  func describe(_ request: Request, to action: String, _ subject: Subject?, by proof: Proof) -> WaitingRequest
  {
    let ownPrompt = request.prompting == .always || proof.ownPrompt == true
    // With no dialog on its user's screen, a Varlink client must hear at once that no finger can answer.
    let isAnsweredElsewhere =
      request.prompting == .never
      || !ownPrompt && proof.isFinger && proof.finger == nil && proof.fingerOnly != true
        && request.passwordOnly == nil && pending.hasDialog(request.owner)
    func allows(_ method: AuthMethod) -> Bool {
      do { try subject?.allow(method) } catch { return false }
      return isAnsweredElsewhere
    }
    var shown = WaitingRequest(
      id: pending.newID(), program: request.caller.program, pid: request.caller.pid, action: action,
      item: subject?.item, reason: request.reason, ownPrompt: ownPrompt, approvable: allows(.password))
    shown.methods += (allows(.passcode) ? [.passcode] : []) + (shown.approvable ? [.password] : [])
    shown.accounts = subject?.accounts
    return shown
  }
}
