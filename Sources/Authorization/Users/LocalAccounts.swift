import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodStorage

/// Notices that an account has left `/etc/passwd` though `userdel`'s hook did not run.
///
/// The store lists the names that the file had when it was last read. One has gone only if a complete read lacks it,
/// and the user database says that it has no such name. An account in a directory is never on the list.
@Loop final class LocalAccounts {
  private static let (folder, file) = ("/etc", "passwd")

  private let store: Store
  private let hasGone: @Loop (String, Departure) async throws -> Void
  private let checking = Gate()
  /// Those that have gone, and that the store could not record, as on a full disk. A namesake does not undo that.
  private var unrecorded: [[UInt8]: Departure] = [:]

  /// `hasGone` is called only for a name that has records.
  init(store: Store, hasGone: @escaping @Loop (String, Departure) async throws -> Void) {
    (self.store, self.hasGone) = (store, hasGone)
  }

  /// The file is read as soon as it changes, since a namesake may be made at once.
  func watch() throws {
    defer { check() }
    let events = try FolderEvents(folder: Self.folder)
    _ = Watch(events.descriptor, for: .readable) { [self] in if events.takeNews(of: Self.file) { check() } }
  }

  func check() {
    guard let names = Self.read() else { return }
    Loop.spawn { [self] in
      do { try await checking.pass { try await compare(with: names) } } catch {
        logThinned("cannot follow the local accounts: \(error)")
      }
    }
  }

  private func compare(with names: Set<[UInt8]>) async throws {
    let seen = SeenAccounts(store)
    let listed = try seen.all()
    let arrived = names.subtracting(listed)
    var settled = listed.subtracting(names)
    for bytes in settled where unrecorded[bytes] == nil {
      guard let name = try nameWithRecords(bytes) else { continue }
      let exists = try await onOwnThread { SystemUser.exists(name) }
      // If the name is back in the file, the user database has answered for a namesake.
      if exists == false || exists == true && Self.read()?.contains(bytes) == true {
        unrecorded[bytes] = arrived.isEmpty ? .missing : .perhapsRenamed
      } else if exists == nil {
        settled.remove(bytes)
      }
    }
    for (bytes, departure) in unrecorded {
      if let name = try nameWithRecords(bytes) { try await hasGone(name, departure) }
      unrecorded[bytes] = nil
    }
    try seen.add(arrived)
    try seen.remove(settled)
  }

  private func nameWithRecords(_ bytes: [UInt8]) throws -> String? {
    try String(validating: bytes, as: UTF8.self).flatMap { try store.vault.knows(user: $0) ? $0 : nil }
  }

  /// Nil unless the file was read whole: it has root, ends with a line's end, and did not change meanwhile.
  private static func read() -> Set<[UInt8]>? {
    let path = "\(folder)/\(file)"
    let before = FileFacts(path: path)
    guard let bytes = try? Files.read(path, limit: 64 << 20), bytes.last == UInt8(ascii: "\n"),
      FileFacts(path: path) == before
    else { return nil }
    let names = Set(
      bytes.split(separator: UInt8(ascii: "\n")).map { Array($0.prefix { $0 != UInt8(ascii: ":") }) })
    return names.contains(Array("root".utf8)) ? names : nil
  }
}
