import BiodAuthCore
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// The requests that wait for a finger, so that their user can see who is asking, and say no.
@Loop final class PendingRequests {
  typealias Finish = @Loop (consuming Presence) throws -> Void

  private struct Entry {
    let request: Request
    let action: String
    let approve: Finish?
    let deny: @Loop (any Error) -> Void
    var obstacle: String?
  }

  private var entries: [Int: Entry] = [:]
  /// Goes up at each change to an owner's requests.
  private var revisions: [Owner: Int] = [:]
  private var lastID = 0
  private let changes = Condition()

  func newID() -> Int {
    lastID += 1
    return lastID
  }

  func add(
    _ id: Int, _ request: Request, to action: String, approve: Finish?,
    deny: @escaping @Loop (any Error) -> Void
  ) {
    entries[id] = Entry(request: request, action: action, approve: approve, deny: deny)
    changed(for: request.owner)
  }

  /// Says why no finger can answer this request.
  func explain(_ id: Int, _ refusal: Refusal) {
    entries[id]?.obstacle = refusal.description
    if let entry = entries[id] { changed(for: entry.request.owner) }
  }

  func remove(_ id: Int) {
    if let entry = entries.removeValue(forKey: id) { changed(for: entry.request.owner) }
  }

  /// Given the revision last `seen`, it waits for another.
  func list(for owner: Owner, after seen: Int?) async throws -> RequestList {
    try await changes.wait { revisions[owner, default: 0] != seen }
    let requests = entries.filter { $0.value.request.owner == owner }.sorted { $0.key < $1.key }.map {
      id, entry in
      WaitingRequest(
        id: id, program: entry.request.caller.program, pid: entry.request.caller.pid, action: entry.action,
        reason: entry.request.reason, obstacle: entry.obstacle, approvable: entry.approve != nil)
    }
    return RequestList(requests: requests, revision: revisions[owner, default: 0])
  }

  func deny(_ id: Int, of owner: Owner) throws {
    try entry(id, of: owner).deny(Refusal(.denied, "The request was denied."))
  }

  func approval(for id: Int, of owner: Owner) throws -> Finish {
    guard let approve = try entry(id, of: owner).approve else {
      throw Refusal(.fingerOnly, "That request takes a finger, or an answer at its own prompt.")
    }
    return approve
  }

  private func entry(_ id: Int, of owner: Owner) throws -> Entry {
    guard let entry = entries[id], entry.request.owner == owner else {
      throw Refusal(.notFound, "Request \(id) is not waiting. It may have been answered, or run out of time.")
    }
    return entry
  }

  private func changed(for owner: Owner) {
    revisions[owner, default: 0] += 1
    changes.broadcast()
  }
}
