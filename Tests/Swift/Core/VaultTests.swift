import BiodAuthCore
import BiodSodium
import Testing

struct VaultTests {
  let test: TestStore
  let vault: Vault
  let alice = Owner(name: "alice", uid: 1000)

  init() throws {
    test = try TestStore()
    vault = test.store.vault
  }

  @Test(arguments: [
    (#""user" = 'bob'"#, Owner(name: "bob", uid: 1000), "secret", "mail"),
    ("uid = '1001'", Owner(name: "alice", uid: 1001), "secret", "mail"),
    ("kind = 'key'", Owner(name: "alice", uid: 1000), "key", "mail"),
    ("name = 'bank'", Owner(name: "alice", uid: 1000), "secret", "bank"),
  ])
  func aMovedRecordDoesNotOpenAndRotationDoesNotHealIt(move: String, owner: Owner, kind: String, name: String)
    throws
  {
    try vault.put([1, 2, 3], for: alice, kind: "secret", name: "mail")
    try test.tamper("UPDATE sealed SET \(move)")
    for _ in 0..<2 {
      #expect(try #require(try vault.record(of: owner, kind: kind, name: name)).content == nil)
      #expect(throws: Vault.Altered.self) { try vault.content(of: owner, kind: kind, name: name) }
      try test.rotate()
    }
  }

  /// The counts lie either side of a batch's end.
  @Test(arguments: [1, 64, 65, 200]) func rotationKeepsEveryRecordAndRetiresTheOldKey(count: Int) throws {
    var dice = Dice(seed: 6)
    let owners = [alice, Owner(name: "alice", uid: nil), Owner(name: "", uid: nil)]
    let records = (0..<count).map { (owner: owners[$0 % 3], name: "\($0)", content: dice.bytes(upTo: 99)) }
    for (owner, name, content) in records { try vault.put(content, for: owner, kind: "secret", name: name) }
    let old = test.store.key
    func expectAll() throws {
      for (owner, name, content) in records {
        #expect(try vault.content(of: owner, kind: "secret", name: name) == content)
      }
    }
    try test.store.beginRotation(to: MasterKey())
    while test.store.previousKey != nil {
      try expectAll()
      try test.store.continueRotation()
    }
    try expectAll()
    #expect(try !SealedStore(folder: test.folder.path).isSealed(under: old))
  }
}
