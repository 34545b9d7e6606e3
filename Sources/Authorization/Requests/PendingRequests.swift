import BiodAuthCore
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol

/// A request that waits for a finger.
@Loop final class PendingRequest {
  let request: Request
  /// A passcode or password that was given elsewhere, or a denial.
  let answer = Promise<Approver.Answer>()
  fileprivate let choose: (Int) -> Void
  fileprivate(set) var shown: WaitingRequest
  fileprivate var isTraced = false
  /// Why no finger can answer it.
  fileprivate(set) var obstacle: Refusal?
  fileprivate var outcome: Result<Void, any Error>?
  /// Callers of `Approve` that wait for its finger.
  fileprivate var followers: [ObjectIdentifier: @Loop (RequestProgress) -> Void] = [:]

  init(_ request: Request, choose: @escaping (Int) -> Void) {
    (self.request, self.choose, shown) = (request, choose, request.shown)
  }

  var isPaused: Bool { shown.reader?.isPaused == true }
}

/// The requests that wait, so that their user can see who is asking, and answer.
@Loop final class PendingRequests {
  private var entries: [Int: PendingRequest] = [:]
  /// Goes up at each change to an owner's requests.
  private var revisions: [Owner: Int] = [:]
  /// The process that last said that it is an owner's dialog.
  private var dialogs: [Owner: (pid: Int32, startTime: UInt64)] = [:]
  private let changes = Condition()

  /// Lists the request until it is removed, and returns what its user answers. A lock screen shows its own.
  func show(_ waiting: PendingRequest) async throws -> Approver.Answer? {
    guard waiting.outcome == nil, waiting.request.claimant.place != .lockScreen else { return nil }
    entries[waiting.shown.id] = waiting
    changed(waiting)
    return try await waiting.answer.value()
  }

  /// Keeps the reader's news for whoever shows this request.
  func note(_ notice: Notice, for waiting: PendingRequest) {
    switch notice {
    case .touch, .queue, .stage: waiting.shown.reader = notice.progress
    case .badScan:
      (waiting.shown.badScans, waiting.shown.advice) = (waiting.shown.badScans + 1, notice.progress)
    case .wrongFinger:
      (waiting.shown.misses, waiting.shown.advice) = (waiting.shown.misses + 1, notice.progress)
    }
    for follower in waiting.followers.values { follower(notice.progress) }
    changed(waiting)
  }

  /// Says why no finger can answer this request.
  func explain(_ refusal: Refusal, for waiting: PendingRequest) {
    waiting.obstacle = refusal
    (waiting.shown.obstacle, waiting.shown.fingerError) = (refusal.phrase, refusal.kind)
    (waiting.shown.reader, waiting.shown.advice) = (nil, nil)
    waiting.shown.methods.removeAll { $0 == .finger }
    changed(waiting)
  }

  func remove(_ waiting: PendingRequest, _ outcome: Result<Void, any Error>) {
    waiting.outcome = outcome
    changed(waiting)
    entries[waiting.shown.id] = nil
  }

  /// Given the revision last `seen`, it waits for another.
  func list(for owner: Owner, after seen: Int?) async throws -> RequestList {
    try await changes.wait { revisions[owner, default: 0] != seen }
    let own = entries.values.filter { $0.request.owner == owner }.sorted { $0.shown.id < $1.shown.id }
    return RequestList(requests: own.map(traced), revision: revisions[owner, default: 0])
  }

  func noteDialog(_ caller: Caller, of owner: Owner) {
    dialogs[owner] = caller.startTime.map { (caller.pid, $0) }
  }

  func hasDialog(_ owner: Owner) -> Bool {
    guard let (pid, startTime) = dialogs[owner] else { return false }
    return OtherProcess.startTime(of: pid) == startTime && !OtherProcess.isStopped(pid)
  }

  func request(_ id: Int, of owner: Owner) throws -> PendingRequest {
    guard let waiting = entries[id], waiting.request.owner == owner else {
      throw Refusal(.notFound, "Request \(id) is not waiting. It may have been answered, or run out of time.")
    }
    return waiting
  }

  /// The newest that this process has made.
  func request(from caller: Caller) -> PendingRequest? {
    entries.filter { caller.pid > 0 && $0.value.request.pid == caller.pid }.max { $0.key < $1.key }?.value
  }

  func choose(_ account: Int, for waiting: PendingRequest) throws {
    guard waiting.shown.accounts?.indices.contains(account) == true else {
      throw Refusal(
        .invalidInput, "Request \(waiting.shown.id) has no account \(account); they count from 0.")
    }
    waiting.choose(account)
    waiting.shown.chosen = account
    changed(waiting)
  }

  func choose(reuse seconds: Int, for waiting: PendingRequest) throws {
    guard let longest = waiting.shown.longestReuse, (0...longest).contains(seconds) else {
      let limit = (waiting.shown.longestReuse ?? 0).asDuration
      throw Refusal(
        .invalidInput, "An approval of request \(waiting.shown.id) may last for \(limit) at most.")
    }
    waiting.shown.reuse = seconds
    changed(waiting)
  }

  /// Passes on the reader's news until the request is approved. If it fails, or its finger does, so does this.
  func follow(
    _ waiting: PendingRequest, for caller: Caller, report: @escaping @Loop (RequestProgress) -> Void
  )
    async throws
  {
    waiting.followers[ObjectIdentifier(caller)] = report
    defer { waiting.followers[ObjectIdentifier(caller)] = nil }
    if let state = waiting.shown.reader, state.wait != .soon { report(state) }
    try await changes.wait { waiting.outcome != nil || waiting.obstacle != nil }
    switch waiting.outcome {
    case .failure(is CancellationError): throw Refusal(.notFound, "The program has withdrawn its request.")
    case .some(let outcome): try outcome.get()
    case nil: throw waiting.obstacle ?? CancellationError()
    }
  }

  /// Has those who list its user's requests look again.
  func changed(_ waiting: PendingRequest) {
    guard entries[waiting.shown.id] != nil else { return }
    revisions[waiting.request.owner, default: 0] += 1
    changes.broadcast()
  }

  /// What started a caller is looked up once, and only if somebody watches.
  private func traced(_ waiting: PendingRequest) -> WaitingRequest {
    guard !waiting.isTraced else { return waiting.shown }
    let (programs, terminal) = OtherProcess.ancestry(of: waiting.shown.pid)
    (waiting.shown.startedBy, waiting.shown.terminal) = (programs.map(\.printable), terminal?.printable)
    waiting.isTraced = true
    return waiting.shown
  }
}
