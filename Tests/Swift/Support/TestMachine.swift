import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodStorage
import Glibc
import Testing

@testable import BiodAuthorization

/// Runs each test as a task of the daemon's loop, which it starts on a thread of its own. The suite itself must
/// not be isolated to the loop: tests are discovered before that runs.
struct OnLoop: SuiteTrait, TestTrait, TestScoping {
  private static let start: Void? = try? startThread { Loop.run {} }

  let isRecursive = true

  func provideScope(
    for test: Test, testCase: Test.Case?, performing body: @concurrent @Sendable () async throws -> Void
  ) async throws {
    try #require(Self.start != nil)
    try await withTaskExecutorPreference(Loop.executor) { try await body() }
  }
}

/// An `Authority` with a real store, and libfprint's virtual reader. Only the callers' processes and the
/// password check are stand-ins, so it needs no root.
@Loop final class TestMachine {
  /// Every Debian machine has these two accounts.
  nonisolated static let (alice, bob) = ("daemon", "bin")
  nonisolated static let password = "correct horse"
  /// Right too, as after a change of password.
  nonisolated static let newPassword = "another horse"
  /// Like a PAM stack with `nullok`, it would take an empty password. For "slow" it tells its pid, and waits.
  private static let passwordCheck = """
    case $(cat) in
      "" | "\(password)" | "\(newPassword)") ;;
      slow) echo $$ > "$0/pid" && exec sleep 60 ;;
      *) exit 1 ;;
    esac
    """
  private static let drivers = ThisProcess.path(ofSibling: "biod-drivers")
  /// libfprint reads the reader's path from the environment, so machines start one at a time.
  private static let starting = Gate()

  let authority: Authority
  let clock = TestClock()
  let folder: TestFolder

  /// Alice's right index finger is "alice", and Bob's is "bob".
  init() async throws {
    let (folder, clock) = (try TestFolder(), clock)
    self.folder = folder
    try Files.create(folder.path + "/conf", holding: [])
    let keyFile = MasterKeyFile(folder: folder.path, tpm: "none")
    let store = try await keyFile.openStore(mayCreate: true)
    authority = try await Self.starting.pass {
      for name in ["FP_DRIVERS_WHITELIST", "FP_DRIVERS_ALLOWLIST"] { setenv(name, "virtual_device", 1) }
      setenv("FP_VIRTUAL_DEVICE", folder.path + "/reader", 1)
      let authority = Authority(
        store: store, keyFile: keyFile, settings: try DaemonSettings(path: folder.path + "/conf"),
        passwordCheck: ["/bin/sh", "-c", Self.passwordCheck, folder.path],
        readers: Readers { try LinkedProcess(running: [Self.drivers]) }, clock: clock.read, now: clock.instant
      )
      try await authority.readers.readers.waitUntilFound()
      return authority
    }
    authority.doWithoutLogind()
    try await enroll(.rightIndex, of: Self.alice, as: "alice")
    try await enroll(.rightIndex, of: Self.bob, as: "bob")
  }

  var root: Caller { caller(uid: 0) }

  /// A program of `user`'s. Without logind, it is remote if another user ran it.
  func caller(_ user: String, over interface: Caller.Interface = .varlink, runBy other: String? = nil)
    -> Caller
  {
    caller(uid: SystemUser.uid(named: user) ?? .max, over: interface, realUID: other.flatMap(SystemUser.uid))
  }

  func enroll(_ finger: Finger, of user: String, as print: String) async throws {
    let call = Enroll(user: user, password: nil, finger: finger, reader: nil, invalidate: true)
    let enrolling = start(root) { [authority] in try await authority.fingers.enroll(call, for: $0) }
    var (done, total) = (0, 1)
    while done < total {
      let progress = try await enrolling.next(.stage)
      (done, total) = ((progress.done ?? 0) + 1, progress.total ?? 0)
      try await touch(print)
    }
    _ = try await enrolling.result()
  }

  /// Returns once the reader has taken the touch.
  func touch(_ print: String) async throws { try await send("SCAN \(print)") }

  func send(_ command: String) async throws {
    let path = folder.path + "/reader"
    try await onOwnThread {
      let socket = try UnixSocket.connect(to: path, patience: 30)
      try UnixSocket.send(Array(command.utf8), on: socket)
      _ = try socket.readAll(limit: 4096)
    }
  }

  func start<Answer: Sendable>(_ caller: Caller, _ call: @escaping @Loop (Caller) async throws -> Answer)
    -> RunningCall<Answer>
  {
    RunningCall(caller, call)
  }

  func startLogin(
    _ user: String, by proof: Proof = .touch(Proof.Touch(tries: 1, prompt: .own)),
    over interface: Caller.Interface = .varlink,
    within limit: Duration? = nil
  ) -> RunningCall<Verified> {
    var stack = PAMStack()
    stack.timeout = limit
    return start(caller(uid: SystemUser.uid(named: user) ?? .max, over: interface, stack: stack)) {
      [authority] in
      try await authority.logins.logIn(user, by: proof, for: $0).verified
    }
  }

  /// Nil if the call succeeds once the reader has been touched.
  func refusal(of call: RunningCall<some Sendable>, touching print: String) async throws -> Refusal.Kind? {
    _ = try await call.next(.touch)
    try await touch(print)
    return await call.refusal()
  }

  func events(of user: String) throws -> [String] {
    var query = AuditQuery()
    query.user = user
    return try authority.audit.audit.page(query).map(\.type)
  }

  private func caller(
    uid: UInt32, over interface: Caller.Interface = .varlink, realUID: UInt32? = nil,
    stack: PAMStack = PAMStack()
  )
    -> Caller
  {
    let caller = Caller(pid: getpid(), uid: uid, interface: interface, stack: stack)
    caller.process = OtherProcess(realUID: realUID ?? uid, effectiveUID: uid, program: "test")
    return caller
  }
}

/// A call that is under way, and what it has reported.
@Loop final class RunningCall<Answer: Sendable> {
  struct EndedEarly: Error {
    let outcome: String
  }

  private(set) var unread: [RequestProgress] = []
  private(set) var outcome: Result<Answer, any Error>?
  private let changes = Condition()
  private var task: Task<Void, Never>?

  init(_ caller: Caller, _ call: @escaping @Loop (Caller) async throws -> Answer) {
    caller.report = { [self] in
      unread.append($0)
      changes.broadcast()
    }
    task = Loop.spawn { [self] in
      do { outcome = .success(try await call(caller)) } catch { outcome = .failure(error) }
      changes.broadcast()
    }
  }

  /// Waits for a report of this kind, and drops those before it.
  @discardableResult
  func next(_ event: RequestProgress.Event) async throws -> RequestProgress {
    try await wait { [self] in outcome != nil || unread.contains { $0.event == event } }
    unread = Array(unread.drop { $0.event != event })
    guard !unread.isEmpty else { throw EndedEarly(outcome: "\(outcome as Any)") }
    return unread.removeFirst()
  }

  func result() async throws -> Answer {
    try await wait { [self] in outcome != nil }
    return try #require(outcome).get()
  }

  func refusal() async -> Refusal.Kind? { await kind { try await result() } }

  /// As when the caller hangs up.
  func cancel() { task?.cancel() }

  private func wait(until isTrue: @escaping @Loop () -> Bool) async throws {
    do { try await withDeadline(.seconds(20)) { [changes] in try await changes.wait { isTrue() } } } catch {
      throw EndedEarly(outcome: "the test waited for 20 s")
    }
  }
}

/// The kind of refusal that `call` ends in, or nil if it succeeds.
@Loop func kind(of call: @Loop () async throws -> some Any) async -> Refusal.Kind? {
  do { _ = try await call() } catch { return Refusal(explaining: error).kind }
  return nil
}
