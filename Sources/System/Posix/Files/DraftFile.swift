import BiodCLinux
import Glibc

/// The files, and then perhaps their folder, to remove if a signal ends the process.
nonisolated(unsafe) private var drafts: [UnsafeMutablePointer<CChar>?] = []

private func removeDrafts() {
  for case let path? in drafts where unlink(path) != 0 && errno != ENOENT {
    _ = linux_setresuid(0, 0, 0)  // Root may be acting as the folder's owner.
    rmdir(path)
  }
}

/// Whatever is left of `paths` is removed when `body` ends, or a signal ends the process.
private func withDrafts<Value>(_ paths: [String], _ body: () throws -> Value) rethrows -> Value {
  drafts = paths.map { strdup($0) }
  let stopHandling = handle([SIGINT, SIGTERM, SIGQUIT, SIGHUP]) { ending in
    removeDrafts()
    signal(ending, SIG_DFL)
    raise(ending)
  }
  defer {
    removeDrafts()
    stopHandling()
    while let path = drafts.popLast() { free(path) }
  }
  return try body()
}

extension Files {
  /// Has `fill` write a private file beside `path`, and then puts that in its place. After an error, Ctrl-C
  /// or a crash, what was at `path` is still there.
  package static func replace<Value>(_ path: String, filling fill: (Descriptor) throws -> Value) throws
    -> Value
  {
    let path = resolved(path) ?? path  // A link is followed, so that its target does not go stale.
    let draft = "\(path).\(getpid()).part"
    let file = try create(draft)
    return try withDrafts([draft]) {
      let value = try fill(file)
      try attempt("save \(path)") { fsync(file.number) }
      try attempt("save \(path)") { rename(draft, path) }
      try flush(folder(of: path))
      return value
    }
  }

  /// Has `fill` write files, with some of these names, into a private folder beside `path`, and then gives the
  /// folder that name. After an error or Ctrl-C, nothing is left.
  package static func create(
    folder path: String, holding names: [String], filling fill: (String) throws -> Void
  ) throws {
    try makeFolder(folder(of: path), mode: 0o755)
    var template = Array(
      "\(folder(of: path))/\(path.split(separator: "/").last ?? "").unfinished-XXXXXX".utf8CString)
    try attempt("create \(path)") { mkdtemp(&template) == nil ? -1 : 0 }
    let draft = String(buffer: template)
    try withDrafts(names.map { "\(draft)/\($0)" } + [draft]) {
      try fill(draft)
      try attempt("save \(path)") { rename(draft, path) }
      try flush(folder(of: path))
    }
  }

  package static func removeIfEmpty(folder path: String) { rmdir(path) }
}
