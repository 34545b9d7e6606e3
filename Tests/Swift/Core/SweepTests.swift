import BiodAuthCore
import BiodProtocol
import Testing

struct SweepTests {
  let test: TestStore
  let vault: Vault
  let old = Owner(name: "alice", uid: 1000)
  let heir = Owner(name: "alice", uid: 1001)

  init() throws {
    test = try TestStore()
    vault = test.store.vault
  }

  /// Returns the secrets' contents, in order of name.
  @discardableResult
  private func stock(_ count: Int) throws -> [[UInt8]] {
    var dice = Dice(seed: 7)
    let contents = (0..<count).map { _ in dice.bytes(upTo: 99) }
    try test.store.durably {
      try vault.put([1], for: old, kind: "credential", name: "passcode")
      for (number, content) in contents.enumerated() {
        try vault.put(content, for: old, kind: "secret", name: "\(10_000 + number)")
      }
    }
    return contents
  }

  /// The counts lie either side of a step's end.
  @Test(arguments: [0, 1, 512, 513, 1300], [false, true])
  func nobodySeesPartOfAChange(count: Int, hasHeir: Bool) throws {
    let contents = try stock(count)
    try test.store.durably { try vault.empty(old, into: hasHeir ? heir : nil) }
    #expect(try vault.isSweeping(old) == (count > 512))
    #expect(try vault.names(of: old, kind: "credential") == [])
    #expect(try vault.content(of: heir, kind: "credential", name: "passcode") == (hasHeir ? [1] : nil))
    while try vault.isSweeping(old) {
      for owner in hasHeir ? [old, heir] : [old] {
        #expect(throws: Refusal.self) { try vault.names(of: owner, kind: "secret") }
        #expect(throws: Refusal.self) { try vault.record(of: owner, kind: "secret", name: "10600") }
        #expect(throws: Refusal.self) { try vault.put([], for: owner, kind: "secret", name: "new") }
      }
      try test.rotate()
      #expect(try vault.continueSweeping())
    }
    #expect(try vault.records(of: heir, kind: "secret").map(\.content) == (hasHeir ? contents : []))
    #expect(try vault.owners() == (hasHeir ? [heir] : []))
  }

  @Test func aChangeThatIsRolledBackSweepsNothing() throws {
    let contents = try stock(600)
    #expect(throws: CancellationError.self) {
      try test.store.durably {
        try vault.empty(old)
        throw CancellationError()
      }
    }
    #expect(try !vault.continueSweeping())
    #expect(try vault.records(of: old, kind: "secret").map(\.content) == contents)
  }

  @Test func whatWasRemovedFirstIsNotHandedOn() throws {
    try stock(1300)
    try test.store.durably {
      try vault.removeAll(of: old, kind: "secret")
      try vault.empty(old, into: heir)
    }
    while try vault.continueSweeping() {}
    #expect(try vault.kinds(of: heir) == ["credential"])
  }

  @Test func aPlantedSweepMovesNothing() throws {
    let contents = try stock(3)
    let plan = #"{"owner":{"name":"alice","uid":1000},"kinds":["secret"]}"#
    try test.tamper("INSERT INTO sealed VALUES ('', '', 'sweep', '.', CAST('\(plan)' AS BLOB))")
    vault.lookForSweeps()
    #expect(try !vault.continueSweeping())
    #expect(try vault.records(of: old, kind: "secret").map(\.content) == contents)
  }
}
