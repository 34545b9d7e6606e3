import BiodBase64
import BiodPosix
import BiodSQL
import BiodSodium

/// An append-only log in which a changed, removed, added or reordered entry shows.
///
/// An entry's detail is sealed under its user's key, and bound to its other columns and to the tag of
/// the entry before it. A sealed head names the last entry, so that a cut-off end shows too.
/// Once old entries have been pruned, a sealed start names the last of those. A rotation leaves the entries
/// as they are: see `RetiredKey`.
package final class AuditLog {
  /// A place in the chain: an entry's id and authentication tag.
  package struct Link: Equatable, Sendable {
    package static let start: Link = Link(id: 0, box: [])

    package let id: Int64
    let tag: [UInt8]
    /// Of the entries up to here that are under the same key. Empty if there are none, and in the head.
    var digest: [UInt8] = []

    init(id: Int64, box: [UInt8]) {
      self.id = id
      tag = box.suffix(16)
    }
  }

  /// A row as it is stored.
  struct Entry {
    var event: AuditEvent
    let box: [UInt8]

    init(_ row: any Row) {
      event = AuditEvent(
        id: row.integer(0), time: Timestamp(milliseconds: row.integer(1)), type: row.text(2),
        user: row.text(3), device: row.text(4))
      box = row.blob(5)
    }
  }

  package enum Progress: Equatable, Sendable {
    case goodUpTo(Link)
    case intact(entries: Int64)
    case broken(at: Int64)
  }

  package static let pageSize: Int = 500
  static let columns = #"id, time, type, "user", device, box"#
  private static let quietSeconds: Int64 = 600
  private static let topicLimit = 10_000
  static let (head, start) = ("audit head", "audit start")

  var key: MasterKey
  let database: any Database
  package let clock: () -> Timestamp
  private var noted: [Name: (since: Timestamp, count: Int)] = [:]

  init(database: any Database, key: MasterKey, clock: @escaping () -> Timestamp) {
    self.database = database
    self.key = key
    self.clock = clock
  }

  func begin() throws { try set(Self.head, to: .start, under: key) }

  package func record(_ type: AuditType, user: String, device: String = "", detail: AuditDetail) throws {
    try record(type, user: user, device: device, content: detail.content)
  }

  package func record(_ type: AuditType, user: String, device: String, content: [UInt8]) throws {
    try database.transaction(durable: false) {
      let sql = "SELECT (SELECT max(id) FROM audit), (SELECT box FROM anchor WHERE name = 'audit head')"
      let (last, head) = try database.query(sql) { ($0.integer(0), $0.blob(1)) }.first ?? (0, [])
      // Without a head, go on from a link that no entry has: the break stays visible for good.
      let previous = link(in: head, Self.head) ?? Link(id: last, box: randomBytes(16))
      let id = max(previous.id, last) &+ 1
      let event = AuditEvent(id: id, time: clock(), type: type.rawValue, user: user, device: device)
      let box = key.seal(content, binding(event, after: previous))
      try database.run(
        "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?)",
        [
          .integer(id), .integer(event.time.milliseconds), .text(event.type), .text(user), .text(device),
          .blob(box),
        ])
      try set(Self.head, to: Link(id: id, box: box), under: key)
      // A damaged page among the earlier entries must not cost a login.
      if id.isMultiple(of: Self.digestInterval) { _ = try? digestPage() }
    }
  }

  package func record(_ type: AuditType, user: String, device: String = "", detail: AuditDetail, burst: Int)
    throws
  {
    guard let suffix = admit(type, user: user, burst: burst) else { return }
    try record(type, user: user, device: device, detail: "\(detail)\(suffix)")
  }

  /// For what a looping client could cause without end: it is recorded up to `burst` times in ten minutes for
  /// each user and type. Nil if it is to be left out; else what to add to its detail about those that were.
  package func admit(_ type: AuditType, user: String, burst: Int) -> String? {
    let now = clock()
    let topic = Name("\(type.rawValue) \(user)")
    if noted.count >= Self.topicLimit { noted = [:] }
    var (since, count) = noted[topic] ?? (now, 0)
    var suffix = ""
    if !(since..<since.adding(seconds: Self.quietSeconds)).contains(now) {
      if count > burst { suffix = " (and \(count - burst) more since the last entry of this type)" }
      (since, count) = (now, 0)
    }
    noted[topic] = (since, count + 1)
    return count < burst ? suffix : nil
  }

  /// Records a failure, once in ten minutes. There is an error to report already, so this throws none.
  package func note(_ type: AuditType, user: String, detail: AuditDetail) {
    do { try record(type, user: user, detail: detail, burst: 1) } catch {
      logThinned("cannot audit: \(error)")
    }
  }

  /// Checks one page of the chain. Start at `Link.start`, and go on for as long as it answers `goodUpTo`.
  package func verify(after link: Link) throws -> Progress {
    // Before the entries, which another process may add to or prune meanwhile.
    let (start, head) = try (self.link(Self.start) ?? .start, self.link(Self.head))
    var last = link.id > start.id ? link : start
    let page = try entries(where: "id > ? ORDER BY id", [.integer(last == start ? .min : last.id)])
    let retired = try retiredKeys()
    var isSound = true
    for entry in page where isSound {
      isSound = entry.event.content != nil && entry.event.id == last.id + 1
      guard isSound else { break }
      last = last.followed(by: entry)
      guard let ending = retired.sealer(of: last.id), ending.last == last.id else { continue }
      // Any of that key's entries may be the one that was forged.
      guard ending.digest == last.digest else { return .broken(at: max(ending.after, start.id) + 1) }
      last.digest = []
    }
    if isSound, page.count == Self.pageSize { return .goodUpTo(last) }
    if isSound, head?.id == last.id, head?.tag == last.tag { return .intact(entries: last.id - start.id) }
    let hasChanged = try self.link(Self.start) ?? .start != start || isSound && self.link(Self.head) != head
    return hasChanged ? .goodUpTo(last) : .broken(at: last.id + 1)
  }

  /// With their content, if they open.
  func entries(where clause: String, _ values: [Value], limit: Int = pageSize) throws -> [Entry] {
    let sql = """
      SELECT \(Self.columns), (SELECT box FROM audit AS p WHERE p.id = audit.id - 1)
      FROM audit WHERE \(clause) LIMIT \(limit)
      """
    let rows = try database.query(sql, values) { (Entry($0), $0.blob(6)) }
    let retired = try retiredKeys()
    return try rows.map { entry, before in
      var entry = entry
      let id = entry.event.id
      // Only the first entry has none before it.
      let previous = try (before.isEmpty ? link(Self.start) : nil) ?? Link(id: id &- 1, box: before)
      let key = retired.sealer(of: id)?.key ?? key
      entry.event.content = key.open(entry.box, binding(entry.event, after: previous))
      return entry
    }
  }

  /// The next page in order of id, unopened. A damaged table may give earlier ids too, which would undo progress.
  func storedEntries(after id: Int64) throws -> [Entry] {
    let sql = "SELECT \(Self.columns) FROM audit WHERE id > ? ORDER BY id LIMIT \(Self.pageSize)"
    return try database.query(sql, [.integer(id)], Entry.init).filter { $0.event.id > id }
  }

  func binding(_ event: AuditEvent, after previous: Link) -> MasterKey.Binding {
    let columns = [String(event.id), String(event.time.milliseconds), event.type, event.device]
    return MasterKey.Binding(
      owner: event.user, purpose: ["audit", Base64.url.encode(previous.tag)] + columns)
  }

  package func lastID() throws -> Int64 {
    try database.query("SELECT max(id) FROM audit") { $0.integer(0) }.first ?? 0
  }

  /// `name` is `head`, `start` or `digested`.
  func link(_ name: String) throws -> Link? { try database.anchor(name).flatMap { link(in: $0, name) } }

  func set(_ name: String, to link: Link, under key: MasterKey) throws {
    var plain: [UInt8] = []
    plain.append(link.id)
    try database.setAnchor(name, to: key.seal(plain + link.tag + link.digest, .anchor(name)))
  }

  private func link(in box: [UInt8], _ name: String) -> Link? {
    guard let plain = key.open(box, .anchor(name)) else { return nil }
    let rest = plain.dropFirst(8)
    let digest = rest.count < Self.digestSize ? [] : rest.suffix(Self.digestSize)
    var link = Link(
      id: plain.prefix(8).reduce(0) { $0 << 8 | Int64($1) }, box: Array(rest.dropLast(digest.count)))
    link.digest = Array(digest)
    return link
  }
}
