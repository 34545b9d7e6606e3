import BiodAuthCore
import BiodEventLoop
import BiodPosix

/// The stores that restores have set aside, each in a folder `replaced-TIME` that would serve as a state folder.
///
/// Copying a large store would hold up logins, or miss their last changes. So its files are linked into a draft
/// just before the new store takes their names, and the draft gets its own name only once it shares nothing.
@Loop struct KeptStores {
  private static let prefix = "replaced-"

  let folder: String

  /// Oldest first.
  var all: [String] {
    ((try? Files.list(folder)) ?? []).filter { $0.hasPrefix(Self.prefix) }.map { "\(folder)/\($0)" }
  }

  /// Those that hold a key which no TPM has sealed.
  var withBareKeys: [String] { all.filter { !keys(in: $0, sealed: false).isEmpty } }

  private var draft: String { folder + "/replacing" }

  func makeDraft(of paths: [String]) throws {
    let unfinished = Scratch.path(in: folder) + "/replacing"
    try Files.makeFolder(unfinished, mode: 0o700)
    for path in paths { try Files.link(path, as: "\(unfinished)/\(name(of: path))") }
    try Files.flush(unfinished)
    try rename(unfinished, to: draft)
  }

  /// Names the draft if the stores have changed places, and returns its path. Otherwise it is discarded.
  @discardableResult
  func settleDraft() throws -> String? {
    guard Files.exists(draft) else { return nil }
    guard !isLive(draft) else {
      try discard(draft)
      return nil
    }
    let path = "\(folder)/\(Self.prefix)\(Timestamp.now().universal)"
    try rename(draft, to: path)
    return path
  }

  /// For the daemon's start, after whatever ended it.
  func tidy() throws {
    try settleDraft()
    for path in all where isLive(path) && Files.exists(path + "/biod.db") { try discard(path) }
  }

  /// It goes in one step, into the scratch folder, and is removed with that.
  func discard(_ path: String) throws {
    let scratch = Scratch.path(in: folder)
    try Files.makeFolder(scratch, mode: 0o700)
    let target = "\(scratch)/\(name(of: path))"
    try Files.removeTree(target)
    try rename(path, to: target)
  }

  /// Their keys go where the store's own has gone. One that cannot move stays as it is.
  func moveKeys(intoTPM: Bool, _ tpm: TPM) async {
    for path in all {
      for (slot, old) in keys(in: path, sealed: !intoTPM) {
        do {
          let new = try await KeyFileContent(old.key(unsealedBy: tpm), sealedBy: intoTPM ? tpm : nil)
          if new.isSealed == intoTPM { try new.write(to: slot, in: KeyFiles(folder: path)) }
        } catch { log("cannot move the key in \(path): \(error)") }
      }
    }
  }

  private func rename(_ old: String, to new: String) throws {
    try Files.renameDurably(name(of: old), to: name(of: new), in: folder)
  }

  /// Within the state folder.
  private func name(of path: String) -> String { String(path.dropFirst(folder.count + 1)) }

  private func keys(in path: String, sealed: Bool) -> [(KeyFiles.Slot, KeyFileContent)] {
    KeyFiles.Slot.allCases.compactMap { slot in
      (try? KeyFileContent(of: slot, in: KeyFiles(folder: path))).flatMap {
        $0.isSealed == sealed ? (slot, $0) : nil
      }
    }
  }

  /// Whether its database is the very file that is in use.
  private func isLive(_ path: String) -> Bool {
    FileFacts(path: path + "/biod.db")?.identity == FileFacts(path: folder + "/biod.db")?.identity
  }
}
