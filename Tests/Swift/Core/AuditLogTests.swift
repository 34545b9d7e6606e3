import BiodAuthCore
import BiodPosix
import BiodReports
import Testing

struct AuditLogTests {
  let test: TestStore
  var audit: AuditLog { test.store.audit }

  init() throws { test = try TestStore() }

  func fill(_ count: Int) throws {
    for index in 0..<count { try audit.record(.login, user: "alice", detail: "entry \(index)") }
  }

  func verdict() throws -> AuditLog.Progress {
    var progress = try audit.verify(after: .start)
    while case .goodUpTo(let link) = progress { progress = try audit.verify(after: link) }
    return progress
  }

  func read(_ query: AuditQuery) throws -> [AuditEvent] {
    var query = query
    var events: [AuditEvent] = []
    while case let page = try audit.page(query), let last = page.last {
      events += page
      query.after = last.id
    }
    return events
  }

  @Test func anEntrysFieldsAreKeptApartFromItsLineAndOneWithoutThemStillShows() throws {
    try audit.record(.secretReleased, user: "alice", device: "", content: Array("old, fpt".utf8))
    let asker = AuditDetail("git (pid 1)").noting("a=b\0method=pwd", as: .program)
    try audit.record(.secretReleased, user: "alice", detail: "\("token", as: .item), \0, \(asker)")
    let entries = try audit.history(of: "alice", before: nil).entries
    #expect(entries.map(\.detail) == ["token, ?, git (pid 1)", "old, fpt"])
    #expect(entries.map(\.fields) == [["item": "token", "program": "a=b?method=pwd"], [:]])
  }

  @Test(arguments: [0, 199, 200, 450]) func historyIsOneUsersNewestFirstBackToWhenTheyWereForgotten(
    count: Int
  ) throws {
    try fill(300)
    try audit.record(.userForgotten, user: "alice", detail: "forgotten")
    try fill(count)
    try audit.record(.login, user: "bob", detail: "another's")
    var (details, next) = ([String?](), Int64?.none)
    repeat {
      let page = try audit.history(of: "alice", before: next)
      (details, next) = (details + page.entries.map(\.detail), page.next)
    } while next != nil
    #expect(details == (0..<count).reversed().map { "entry \($0)" } + ["forgotten"])
  }

  @Test(arguments: [0, 1, AuditLog.pageSize, AuditLog.pageSize + 1]) func anUntouchedLogIsIntact(count: Int)
    throws
  {
    try fill(count)
    #expect(try verdict() == .intact(entries: Int64(count)))
    try test.rotate()
    #expect(try verdict() == .intact(entries: Int64(count)))
    #expect(try read(AuditQuery()).map(\.detail) == (0..<count).map { "entry \($0)" })
  }

  @Test(arguments: [
    ("UPDATE audit SET time = time + 1 WHERE id = 3", 3),
    ("UPDATE audit SET type = 'unlocked' WHERE id = 3", 3),
    ("UPDATE audit SET user = 'bob' WHERE id = 3", 3), ("UPDATE audit SET device = 'x' WHERE id = 3", 3),
    ("UPDATE audit SET box = (SELECT box FROM audit WHERE id = 2) WHERE id = 3", 3),
    ("DELETE FROM audit WHERE id = 1", 1), ("DELETE FROM audit WHERE id = 3", 3),
    ("DELETE FROM audit WHERE id = 5", 5), ("DELETE FROM audit", 1),
    ("DELETE FROM anchor WHERE name = 'audit head'", 6),
    ("INSERT INTO audit SELECT 6, time, type, user, device, box FROM audit WHERE id = 5", 6),
    ("INSERT INTO audit SELECT -7, time, type, user, device, box FROM audit WHERE id = 5", 1),
  ])
  func anEditShowsAndNeitherRotationNorNewEntriesHealIt(edit: String, first: Int64) throws {
    try fill(5)
    try test.tamper(edit)
    #expect(try verdict() == .broken(at: first))
    try test.rotate()
    #expect(try verdict() == .broken(at: first))
    try fill(2)
    #expect(try verdict() == .broken(at: first))
  }

  @Test func pruningRemovesJustWhatIsOldAndLeavesTheChainIntact() throws {
    var (dice, times) = (Dice(seed: 4), [Timestamp]())
    for _ in 0..<100 {
      let count = dice.pick([0, 1, 5, 5, 5, 40])
      try fill(count)
      times += Array(repeating: test.clock.now, count: count)
      test.clock.advance(seconds: 10)
      let cutoff = test.clock.now.adding(seconds: -Int64(dice.number(below: 80)))
      while try audit.prune(before: cutoff, now: test.clock.now) > 0 {}
      if dice.number(below: 4) == 0 { try test.rotate() }
      times.removeAll { $0 < cutoff }
      #expect(try read(AuditQuery()).map(\.time) == times)
      #expect(try verdict() == .intact(entries: Int64(times.count)))
    }
  }

  @Test func anEntryMadeUnderAClockFarAheadDoesNotKeepLaterOnesFromBeingPruned() throws {
    for seconds: Int64 in [10 * 365 * 86400, -10 * 365 * 86400] {
      test.clock.advance(seconds: seconds)
      try fill(1)
    }
    test.clock.advance(seconds: 1)
    #expect(try audit.prune(before: test.clock.now, now: test.clock.now) == 2)
  }

  @Test func aQueryAgreesWithFilteringEverythingEvenIfTheClockJumps() throws {
    var dice = Dice(seed: 3)
    let (users, types) = (["alice", "bob"], [AuditType.login, .signed])
    let start = test.clock.now
    for _ in 0..<1200 {
      test.clock.now = start.adding(seconds: Int64(dice.number(below: 40)))
      try audit.record(types[dice.number(below: 2)], user: users[dice.number(below: 2)], detail: "")
    }
    let all = try read(AuditQuery())
    #expect(
      all.map(\.id) == all.sorted { ($0.time, $0.id) < ($1.time, $1.id) }.map(\.id) && all.count == 1200)
    for _ in 0..<100 {
      var query = AuditQuery()
      query.user = (users + [nil])[dice.number(below: 3)]
      query.type = (types + [nil])[dice.number(below: 3)]
      let since = start.adding(seconds: Int64(dice.number(below: 20)))
      let until = since.adding(seconds: Int64(dice.number(below: 30)))
      (query.since, query.until) = (since, until)
      let expected = all.filter {
        [nil, $0.user].contains(query.user) && [nil, $0.type].contains(query.type?.rawValue)
          && (since...until).contains($0.time)
      }
      #expect(try read(query).map(\.id) == expected.map(\.id))
    }
  }

  @Test func aLoopingClientGetsOneEntryInTenMinutes() throws {
    for _ in 0...600 {
      audit.note(.refused, user: "alice", detail: "again")
      test.clock.advance(seconds: 1)
    }
    #expect(
      try read(AuditQuery()).map(\.detail) == [
        "again", "again (and 599 more since the last entry of this type)",
      ])
  }

  @Test func aFailedChangeLeavesNeitherItsRecordNorItsEntry() throws {
    let alice = Owner(name: "alice", uid: 1000)
    #expect(throws: CancellationError.self) {
      try test.store.durably {
        try test.store.vault.put([1], for: alice, kind: "kind", name: "name")
        try fill(1)
        throw CancellationError()
      }
    }
    #expect(try !test.store.vault.knows(user: "alice"))
    try fill(1)
    #expect(try verdict() == .intact(entries: 1))
  }
}
