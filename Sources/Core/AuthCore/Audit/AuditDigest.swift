import BiodSodium

// Whoever has a key can forge a box, and give it the very tag that the next entry is bound to. So a hash runs
// through each key's entries, and is sealed under the next key. It is kept nearly up to date, which leaves a
// rotation little to read.
extension AuditLog {
  static let digested = "audit digest"
  static let digestSize = 32
  /// In entries. Less than a page, so that recording alone catches up with a log from before there was a digest.
  static let digestInterval: Int64 = 128

  /// Whether a rotation would have more than a page to read. Then call `digestPage` first, until it has not.
  package func isDigestBehind() throws -> Bool { try lastID() &- digestedLink().id > Self.pageSize }

  /// Takes the next page into the digest. False if there was none.
  @discardableResult
  package func digestPage() throws -> Bool {
    try database.transaction(durable: false) {
      let last = try digestedLink()
      let page = try storedEntries(after: last.id)
      guard !page.isEmpty else { return false }
      try set(Self.digested, to: page.reduce(last) { $0.followed(by: $1) }, under: key)
      return true
    }
  }

  /// How far the digest of the present key's entries has come.
  func digestedLink() throws -> Link {
    let first = Link(id: try retiredKeys().last?.last ?? 0, box: [])
    return try [link(Self.start), link(Self.digested)].compactMap { $0 }.reduce(first) {
      $1.id > $0.id ? $1 : $0
    }
  }
}

extension AuditLog.Link {
  func followed(by entry: AuditLog.Entry) -> Self {
    let event = entry.event
    var row: [UInt8] = []
    row.reserveCapacity(256)
    row.append(event.id)
    row.append(event.time.milliseconds)
    for text in [event.type, event.user, event.device] {
      row.append(Int64(text.utf8.count))
      row += text.utf8
    }
    row += entry.box
    var next = Self(id: event.id, box: entry.box)
    next.digest = keyedHash(row, key: digest)
    return next
  }
}

extension [UInt8] {
  /// Eight bytes, big-endian.
  mutating func append(_ number: Int64) {
    for shift in stride(from: 56, through: 0, by: -8) { append(UInt8(truncatingIfNeeded: number >> shift)) }
  }
}
