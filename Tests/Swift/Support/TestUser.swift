import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

/// A user of a `TestMachine`, who looks at each request and then touches the reader.
@Loop final class TestUser {
  let machine: TestMachine
  let name: String
  /// Which of a site's accounts they click before they touch.
  var choice: Int?
  /// What they do after the reader starts to listen, and before they touch.
  var beforeTouch: @Loop () async throws -> Void = {}
  private let print: String
  private var shown: [WaitingRequest] = []

  init(_ name: String, touching print: String, on machine: TestMachine) {
    (self.name, self.print, self.machine) = (name, print, machine)
  }

  var authority: Authority { machine.authority }

  /// A new program of theirs.
  var caller: Caller { machine.caller(name) }

  /// Makes a call, and touches as often as it asks.
  @discardableResult
  func touching<Answer: Sendable>(
    as other: Caller? = nil, _ call: @escaping @Loop (Caller) async throws -> Answer
  ) async throws -> Answer {
    let running = machine.start(other ?? caller, call)
    while (try? await running.next(.touch)) != nil {
      let request = try await waitingRequest()
      shown.append(request)
      if let choice {
        _ = try await authority.answers.chooseAccount(
          ChooseAccount(user: nil, id: request.id, account: choice), for: caller)
      }
      try await beforeTouch()
      try await machine.touch(print)
    }
    return try await running.result()
  }

  /// The requests that they have touched for, since this was last called.
  @discardableResult
  func takeShown() -> [WaitingRequest] {
    defer { shown = [] }
    return shown
  }

  /// The newest, once there is one.
  func waitingRequest() async throws -> WaitingRequest {
    try await withDeadline(.seconds(20)) { [self] in
      var seen: Int?
      while true {
        let list = try await authority.answers.listRequests(ListRequests(user: nil, seen: seen), for: caller)
        if let request = list.requests.last { return request }
        seen = list.revision
      }
    }
  }

  func approve(_ request: WaitingRequest, by proof: Proof) async throws {
    _ = try await authority.answers.approve(Approve(user: nil, id: request.id, proof: proof), for: caller)
  }

  func status() async throws -> Status {
    try await authority.status.getStatus(GetStatus(user: nil), for: caller)
  }

  func count(of event: String) throws -> Int { try machine.events(of: name).count { $0 == event } }

  func logIn(by proof: Proof = .fingerAtOwnPrompt) async throws {
    try await touching { [self] in try await authority.logins.logIn(name, by: proof, for: $0) }
  }

  func lockOut() async throws {
    for _ in 0..<5 { _ = try await machine.refusal(of: machine.startLogin(name), touching: "stranger") }
  }

  func setPasscode(_ passcode: String? = "271828") async throws {
    let call = SetPasscode(user: nil, password: TestMachine.password, passcode: passcode)
    _ = try await authority.passcodes.setPasscode(call, for: caller)
  }

  /// Nil is all of them.
  func deleteFinger(_ finger: Finger? = nil, agreeing: Bool = false) async throws {
    let call = DeleteFinger(user: nil, password: TestMachine.password, finger: finger, invalidate: agreeing)
    _ = try await authority.fingers.deleteFinger(call, for: caller)
  }
}

extension TestMachine {
  var users: (alice: TestUser, bob: TestUser) {
    (TestUser(Self.alice, touching: "alice", on: self), TestUser(Self.bob, touching: "bob", on: self))
  }
}

extension Proof {
  static let rightPassword = Proof.password(TestMachine.password)
  static let rightPasscode = Proof.passcode("271828")
}
