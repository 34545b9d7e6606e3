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
    let unsaved = try (["key"] + countedKinds).map { kind in
      (
        kind: kind,
        count: try marks.countUnsaved(
          of: owner, kind: kind, except: kind == "key" ? ChallengeSigner.deviceKey : "")
      )
    }.filter { $0.count > 0 }
    let (list, remedy) = (unsaved.map(phrase).abridged, Phrase(forTerminal: "Run: sudo biodctl backup FILE"))
    guard let time = try marks.lastTime() else {
      let loss =
        owner.map { Phrase("\($0.name) would lose \(list) with this machine.") }
        ?? Phrase("Users would lose \(list) with this machine.")
      return unsaved.isEmpty
        ? nil
        : Finding(
          subject: "backup", message: Phrase("No backup is on record.") + loss, remedy: remedy, mend: .backup)
    }
    let since =
      switch (owner?.name, unsaved.isEmpty) {
      case (let name?, true): Phrase("\(name) has made nothing since.")
      case (let name?, false): Phrase("\(name) has made \(list) since.")
      case (nil, true): Phrase("Users have made nothing since.")
      case (nil, false): Phrase("Users have made \(list) since.")
      }
    let isDue = unsaved.contains { $0.kind != "secret" }
    return Finding(
      subject: "backup", message: Phrase("The last backup is from \(time.local).") + since,
      remedy: isDue ? remedy : nil, mend: isDue ? .backup : nil)
  }

  private static func phrase(kind: String, count: Int) -> Phrase {
    switch kind {
    case "key": Phrase(count, one: "{n} key", other: "{n} keys")
    case "passkey": Phrase(count, one: "{n} passkey", other: "{n} passkeys")
    case "secret": Phrase(count, one: "{n} secret", other: "{n} secrets")
    default: Phrase(verbatim: counted(count, kind) ?? "")
    }
  }

  private static func counted(_ count: Int, _ noun: String) -> String? {
    count > 0 ? "\(count) \(noun)\(count == 1 ? "" : "s")" : nil
  }
}
