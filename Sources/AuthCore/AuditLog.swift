import Posix
import SQL
import Sodium

/// An append-only log in which a changed, removed, added or reordered entry shows.
///
/// An entry's detail is sealed under its user's key, and bound to its other columns and to the tag of
/// the entry before it. A sealed head names the last entry, so that a cut-off end shows too.
package final class AuditLog {
  /// A place in the chain: an entry's id and authentication tag.
  package struct Link: Equatable, Sendable {
    package static let start: Link = Link(id: 0, box: [])

    package let id: Int64
    fileprivate let tag: [UInt8]

    fileprivate init(id: Int64, box: [UInt8]) {
      self.id = id
      tag = box.suffix(16)
    }
  }

  package enum Progress: Equatable, Sendable {
    case goodUpTo(Link)
    case intact(entries: Int64)
    case broken(at: Int64)
  }

  package static let pageSize: Int = 500
  private static let columns = #"id, time, type, "user", device, box"#
  private static let quietSeconds: Int64 = 600
  private static let topicLimit = 10_000
  static let headBinding = MasterKey.Binding(owner: "", purpose: ["audit head"])

  var key: MasterKey
  let database: any Database
  private let clock: () -> Timestamp
  private var noted: [Name: (since: Timestamp, count: Int)] = [:]

  init(database: any Database, key: MasterKey, clock: @escaping () -> Timestamp) {
    self.database = database
    self.key = key
    self.clock = clock
  }

  func begin() throws { try setHead(.start, under: key) }

  package func record(_ type: AuditType, user: String, device: String = "", detail: String) throws {
    try database.transaction(durable: false) {
      // Without a head, go on from a link that no entry has: the break stays visible for good.
      let last = try lastID()
      let previous = try head() ?? Link(id: last, box: randomBytes(16))
      let id = max(previous.id, last) &+ 1
      let event = AuditEvent(id: id, time: clock(), type: type.rawValue, user: user, device: device)
      let box = key.seal(Array(detail.utf8), binding(event, after: previous))
      try database.run(
        "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?)",
        [
          .integer(id), .integer(event.time.milliseconds), .text(event.type), .text(user), .text(device),
          .blob(box),
        ])
      try setHead(Link(id: id, box: box), under: key)
    }
  }

  /// Records something that a looping client could cause without end: up to `burst` times in ten minutes
  /// for each user and type. The next entry says how many were left out.
  package func record(_ type: AuditType, user: String, device: String = "", detail: String, burst: Int) throws
  {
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
    if count < burst { try record(type, user: user, device: device, detail: detail + suffix) }
  }

  /// Records a failure, once in ten minutes. There is an error to report already, so this throws none.
  package func note(_ type: AuditType, user: String, detail: String) {
    do { try record(type, user: user, detail: detail, burst: 1) } catch {
      logThinned("cannot audit: \(error)")
    }
  }

  /// Checks one page of the chain. Start at `Link.start`, and go on for as long as it answers `goodUpTo`.
  package func verify(after link: Link) throws -> Progress {
    var last = link
    // Before the entries, to which another process may add meanwhile.
    let head = try head()
    let page = try entries(where: "id > ? ORDER BY id", [.integer(link == .start ? .min : link.id)])
    for entry in page {
      guard entry.event.detail != nil, entry.link.id == last.id + 1 else { return .broken(at: last.id + 1) }
      last = entry.link
    }
    if page.count == Self.pageSize { return .goodUpTo(last) }
    if head == last { return .intact(entries: last.id) }
    return try self.head() == head ? .broken(at: last.id + 1) : .goodUpTo(last)
  }

  /// Makes the chain again under another key. Where it was broken, it stays broken.
  func reseal(under new: MasterKey, working: () -> Void) throws {
    let head = try head()
    var (old, fresh) = (Link.start, Link.start)
    let sql =
      "SELECT \(Self.columns) FROM audit WHERE id > ? ORDER BY id LIMIT \(Self.pageSize)"
    while case let page = try database.query(sql, [.integer(old.id)], { (event(in: $0), $0.blob(5)) }),
      !page.isEmpty
    {
      for (event, box) in page {
        let resealed =
          key.open(box, binding(event, after: old)).map { new.seal($0, binding(event, after: fresh)) } ?? box
        try database.run("UPDATE audit SET box = ? WHERE id = ?", [.blob(resealed), .integer(event.id)])
        (old, fresh) = (Link(id: event.id, box: box), Link(id: event.id, box: resealed))
      }
      working()
    }
    if let head { try setHead(head == old ? fresh : head, under: new) }
  }

  private func event(in row: any Row) -> AuditEvent {
    AuditEvent(
      id: row.integer(0), time: Timestamp(milliseconds: row.integer(1)), type: row.text(2), user: row.text(3),
      device: row.text(4))
  }

  func entries(where clause: String, _ values: [Value], limit: Int = pageSize) throws -> [(
    event: AuditEvent, link: Link
  )] {
    let sql = """
      SELECT \(Self.columns), (SELECT box FROM audit AS p WHERE p.id = audit.id - 1)
      FROM audit WHERE \(clause) LIMIT \(limit)
      """
    return try database.query(sql, values) { row in
      var event = event(in: row)
      let box = row.blob(5)
      let detail = key.open(box, binding(event, after: Link(id: event.id &- 1, box: row.blob(6))))
      event.detail = detail.map { String(decoding: $0, as: UTF8.self) }
      return (event, Link(id: event.id, box: box))
    }
  }

  private func binding(_ event: AuditEvent, after previous: Link) -> MasterKey.Binding {
    let columns = [String(event.id), String(event.time.milliseconds), event.type, event.device]
    return MasterKey.Binding(
      owner: event.user, purpose: ["audit", Base64.url.encode(previous.tag)] + columns)
  }

  package func lastID() throws -> Int64 {
    try database.query("SELECT max(id) FROM audit") { $0.integer(0) }.first ?? 0
  }

  private func head() throws -> Link? {
    let box = try database.anchor("audit head")
    guard let plain = box.flatMap({ key.open($0, Self.headBinding) }) else { return nil }
    return Link(id: plain.prefix(8).reduce(0) { $0 << 8 | Int64($1) }, box: Array(plain.dropFirst(8)))
  }

  private func setHead(_ link: Link, under key: MasterKey) throws {
    let id = (0..<8).reversed().map { UInt8(truncatingIfNeeded: link.id >> ($0 * 8)) }
    try database.setAnchor("audit head", to: key.seal(id + link.tag, Self.headBinding))
  }
}
