import BiodAuthCore
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// The requests that wait for a finger, so that their user can see who is asking, and answer.
@Loop final class PendingRequests {
  typealias Finish = @Loop (consuming Presence) throws -> Void

  private struct Entry {
    let owner: Owner
    var shown: WaitingRequest
    let approve: Finish
    let deny: @Loop (any Error) -> Void
    let choose: (Int) -> Void
    var isTraced = false
  }

  private var entries: [Int: Entry] = [:]
  /// Goes up at each change to an owner's requests.
  private var revisions: [Owner: Int] = [:]
  /// The process that last said that it is an owner's dialog.
  private var dialogs: [Owner: (pid: Int32, startTime: UInt64)] = [:]
  private var lastID = 0
  private let changes = Condition()

  func newID() -> Int {
    lastID += 1
    return lastID
  }

  func add(
    _ shown: WaitingRequest, of owner: Owner, approve: @escaping Finish,
    deny: @escaping @Loop (any Error) -> Void, choose: @escaping (Int) -> Void
  ) {
    entries[shown.id] = Entry(owner: owner, shown: shown, approve: approve, deny: deny, choose: choose)
    changed(for: owner)
  }

  /// Keeps the reader's news for whoever shows this request.
  func note(_ id: Int, _ notice: Notice) {
    update(id) { shown in
      switch notice {
      case .touch, .queue, .stage: return shown.reader = notice.progress
      case .badScan: shown.badScans += 1
      case .wrongFinger: shown.misses += 1
      }
      shown.advice = notice.progress
    }
  }

  /// Says why no finger can answer this request.
  func explain(_ id: Int, _ refusal: Refusal) {
    update(id) { shown in
      (shown.obstacle, shown.fingerError) = (refusal.description, refusal.kind)
      (shown.reader, shown.advice) = (nil, nil)
      shown.methods.removeAll { $0 == .finger }
    }
  }

  func remove(_ id: Int) {
    if let entry = entries.removeValue(forKey: id) { changed(for: entry.owner) }
  }

  /// Given the revision last `seen`, it waits for another.
  func list(for owner: Owner, after seen: Int?) async throws -> RequestList {
    try await changes.wait { revisions[owner, default: 0] != seen }
    let ids = entries.filter { $0.value.owner == owner }.keys.sorted()
    return RequestList(requests: ids.compactMap(traced), revision: revisions[owner, default: 0])
  }

  func noteDialog(_ caller: Caller, of owner: Owner) {
    dialogs[owner] = caller.startTime.map { (caller.pid, $0) }
  }

  func hasDialog(_ owner: Owner) -> Bool {
    guard let (pid, startTime) = dialogs[owner] else { return false }
    return OtherProcess.startTime(of: pid) == startTime && !OtherProcess.isStopped(pid)
  }

  func deny(_ id: Int, of owner: Owner) throws {
    try entry(id, of: owner).deny(Refusal(.denied, "The request was denied."))
  }

  func choose(_ account: Int, for id: Int, of owner: Owner) throws {
    let entry = try entry(id, of: owner)
    guard entry.shown.accounts?.indices.contains(account) == true else {
      throw Refusal(.invalidInput, "Request \(id) has no account \(account); they count from 0.")
    }
    entry.choose(account)
    update(id) { $0.chosen = account }
  }

  func approval(for id: Int, of owner: Owner, by proof: Proof) throws -> Finish {
    let entry = try entry(id, of: owner)
    guard entry.shown.approvable else {
      throw Refusal(.fingerOnly, "That request takes a finger, or an answer at its own prompt.")
    }
    guard proof.password != nil || entry.shown.methods.contains(.passcode) else {
      throw Refusal(.fingerOnly, "That request takes a finger, or the password.")
    }
    return entry.approve
  }

  func changed(for owner: Owner) {
    revisions[owner, default: 0] += 1
    changes.broadcast()
  }

  /// What started a caller is looked up once, and only if somebody watches.
  private func traced(_ id: Int) -> WaitingRequest? {
    guard var entry = entries[id], !entry.isTraced else { return entries[id]?.shown }
    let (programs, terminal) = OtherProcess.ancestry(of: entry.shown.pid)
    (entry.shown.startedBy, entry.shown.terminal) = (programs.map(\.printable), terminal?.printable)
    entry.isTraced = true
    entries[id] = entry
    return entry.shown
  }

  private func entry(_ id: Int, of owner: Owner) throws -> Entry {
    guard let entry = entries[id], entry.owner == owner else {
      throw Refusal(.notFound, "Request \(id) is not waiting. It may have been answered, or run out of time.")
    }
    return entry
  }

  private func update(_ id: Int, _ change: (inout WaitingRequest) -> Void) {
    guard var entry = entries[id] else { return }
    change(&entry.shown)
    entries[id] = entry
    changed(for: entry.owner)
  }
}
