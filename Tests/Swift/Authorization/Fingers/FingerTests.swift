import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct FingerTests {
  let machine: TestMachine
  let alice: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    alice = machine.users.alice
  }

  @Test @Loop func deletingOneFingerLeavesTheOthersAndTheirItems() async throws {
    try await machine.enroll(.leftThumb, of: alice.name, as: "thumb")
    try await alice.setSecret("vault", policy: .finger)
    try await alice.deleteFinger(.leftThumb)
    #expect(await kind { try await alice.deleteFinger(.leftThumb) } == .notFound)
    #expect(try await machine.refusal(of: machine.startLogin(alice.name), touching: "thumb") == .wrongFinger)
    #expect(try await alice.secret("vault") == "hunter2")
  }

  @Test @Loop func deletingTheLastFingerEndsFingerItemsForGoodAndOnlyAfterAgreement() async throws {
    try await alice.setSecret("vault", policy: .finger)
    try await alice.setSecret("mail")
    let withNoPassword = DeleteFinger(user: nil, password: nil, finger: nil, invalidate: nil)
    #expect(
      await kind { try await fingers.deleteFinger(withNoPassword, for: alice.caller) } == .wouldInvalidate)
    try await alice.deleteFinger(agreeing: true)
    #expect(try await alice.secrets().filter(\.usable).map(\.name) == ["mail"])
    try await machine.enroll(.rightIndex, of: alice.name, as: "alice")
    #expect(await kind { try await alice.secret("vault") } == .invalidated)
  }

  @Test @Loop func aFingerThatIsDeletedWhileTheReaderListensLetsNobodyIn() async throws {
    let login = machine.startLogin(alice.name)
    try await login.next(.touch)
    try await alice.deleteFinger()
    try await machine.touch("alice")
    #expect(await login.refusal() == .wrongFinger)
  }

  @Test @Loop func aPrintThatThisLibfprintCannotReadDoesNotStopAnEnrolment() async throws {
    let reader = try #require(fingers.readers.present.first).identity
    try await alice.deleteFinger()
    try fingers.credentials.add(
      Print([1, 2, 3], for: reader), as: .leftThumb, for: Owner(named: alice.name), detail: "")
    try await machine.enroll(.rightIndex, of: alice.name, as: "new")
    #expect(try await machine.refusal(of: machine.startLogin(alice.name), touching: "new") == nil)
  }

  @Test @Loop func aNewFingerUnderAnOldNameReplacesItAndKeepsTheDeviceKey() async throws {
    let before = try await alice.keys().map(\.pem)
    try await machine.enroll(.rightIndex, of: alice.name, as: "new")
    #expect(try await machine.refusal(of: machine.startLogin(alice.name), touching: "alice") == .wrongFinger)
    #expect(try await machine.refusal(of: machine.startLogin(alice.name), touching: "new") == nil)
    #expect(try await alice.keys().map(\.pem) == before)
  }

  @Test @Loop func anEnrolmentThatIsBrokenOffChangesNothing() async throws {
    try await alice.setSecret("vault", policy: .finger)
    let enrolling = enroll(agreeing: true)
    try await enrolling.next(.stage)
    try await machine.touch("thumb")
    try await enrolling.next(.stage)
    enrolling.cancel()
    #expect(await enrolling.refusal() != nil)
    #expect(try await alice.status().fingers == [.rightIndex])
    #expect(try await alice.secret("vault") == "hunter2")
  }

  @Test @Loop func anItemThatIsMadeDuringAnEnrolmentIsNotLostUnasked() async throws {
    let enrolling = enroll()
    var stage = try await enrolling.next(.stage)
    try await alice.setSecret("vault", policy: .finger)
    while stage.done.map({ $0 + 1 }) != stage.total {
      try await machine.touch("thumb")
      stage = try await enrolling.next(.stage)
    }
    try await machine.touch("thumb")
    #expect(await enrolling.refusal() == .wouldInvalidate)
    #expect(try await alice.secret("vault") == "hunter2")
  }

  @Test @Loop func nothingIsEnrolledOnAReaderThatIsMissingOrUnderAShutLid() async throws {
    #expect(await enroll(onReader: 9).refusal() == .readerUnavailable)
    let logind = try await TestLogind(on: machine)
    try await logind.addSession(of: alice)
    logind.isLidShut = true
    #expect(await enroll().refusal() == .readerUnavailable)
  }

  @Loop private var fingers: Fingers { machine.authority.fingers }

  @Loop private func enroll(onReader reader: Int? = nil, agreeing: Bool = false) -> RunningCall<Nothing> {
    let call = Enroll(
      user: nil, password: TestMachine.password, finger: .leftThumb, reader: reader, invalidate: agreeing)
    return machine.start(alice.caller) { try await fingers.enroll(call, for: $0) }
  }
}
