import BiodAuthCore
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// What a store holds, and how much of that its last backup lacks, in a person's words.
@Loop enum StoreContents {
  private static let mostUsers = 20
  /// The kinds of item besides keys, which are named.
  private static let countedKinds = ["passkey", "secret"]

  /// Such as "alice (right-index-finger, key github, 3 secrets)". Nil if no user has anything.
  static func describe(_ store: Store) throws -> String? {
    let owners = try store.vault.owners()
    let described = try owners.prefix(mostUsers).compactMap { owner -> String? in
      let stored = try CredentialStore(store: store).of(owner)
      let keys = try store.vault.names(of: owner, kind: "key").filter { $0 != ChallengeSigner.deviceKey }
      let parts =
        try Set(stored.fingers.map(\.finger.rawValue)).sorted() + (stored.hasPasscode ? ["passcode"] : [])
        + keys.map { "key \($0)" }
        + countedKinds.compactMap { counted(try store.vault.total(of: owner, kind: $0).count, $0) }
      return parts.isEmpty ? nil : "\(owner.name) (\(parts.abridged))"
    }
    let others = counted(owners.count - mostUsers, "more user").map { [$0] } ?? []
    return described.isEmpty ? nil : (described + others).joined(separator: ", ")
  }

  /// Nil if there is neither a backup nor anything to lose. Programs replace their tokens all the time, so once there
  /// is a backup, secrets alone do not call for another. With no `owner` it is of everyone.
  static func backupFinding(for owner: Owner?, in store: Store) throws -> Finding? {
    let marks = BackupMarks(store)
    let (who, has) = owner.map { ($0.name, "has") } ?? ("Users", "have")
    let unsaved = try (["key"] + countedKinds).map { kind in
      let except = kind == "key" ? ChallengeSigner.deviceKey : ""
      return (kind: kind, words: counted(try marks.countUnsaved(of: owner, kind: kind, except: except), kind))
    }
    let (list, remedy) = (
      unsaved.compactMap(\.words).joined(separator: ", "), "Run: sudo biodctl backup FILE"
    )
    guard let time = try marks.lastTime() else {
      let message = "No backup is on record. \(who) would lose \(list) with this machine."
      return list.isEmpty ? nil : Finding(subject: "backup", message: message, remedy: remedy)
    }
    return Finding(
      subject: "backup",
      message:
        "The last backup is from \(time.local). \(who) \(has) made \(list.isEmpty ? "nothing" : list) since.",
      remedy: unsaved.allSatisfy { $0.words == nil || $0.kind == "secret" } ? nil : remedy)
  }

  private static func counted(_ count: Int, _ noun: String) -> String? {
    count > 0 ? "\(count) \(noun)\(count == 1 ? "" : "s")" : nil
  }
}
