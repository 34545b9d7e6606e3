import Glibc

/// The draft to remove if a signal ends the process.
nonisolated(unsafe) private var draftPath: UnsafeMutablePointer<CChar>?

extension Files {
  /// Has `fill` write a private file beside `path`, and then puts that in its place. After an error, Ctrl-C
  /// or a crash, what was at `path` is still there.
  package static func replace<Value>(_ path: String, filling fill: (Descriptor) throws -> Value) throws
    -> Value
  {
    let resolved = realpath(path, nil)  // A link is followed, so that its target does not go stale.
    defer { free(resolved) }
    let path = resolved.map { String(cString: $0) } ?? path
    let draft = "\(path).\(getpid()).part"
    let file = try create(draft)
    draftPath = strdup(draft)
    let stopHandling = handle([SIGINT, SIGTERM, SIGQUIT, SIGHUP]) { ending in
      if let draftPath { unlink(draftPath) }
      signal(ending, SIG_DFL)
      raise(ending)
    }
    defer {
      remove(draft)
      stopHandling()
      free(draftPath.take())
    }
    let value = try fill(file)
    try attempt("save \(path)") { fsync(file.number) }
    try attempt("save \(path)") { rename(draft, path) }
    try flush(folder(of: path))
    return value
  }

  /// Has `fill` write into a private folder beside `path`, and then gives it that name. `path` may be an empty
  /// folder. If `fill` fails, it must leave its folder empty.
  package static func create(folder path: String, filling fill: (String) throws -> Void) throws {
    let name = path.split(separator: "/").last ?? ""
    try makeFolder(folder(of: path), mode: 0o755)
    var template = Array("\(folder(of: path))/\(name).unfinished-XXXXXX".utf8CString)
    try attempt("create \(path)") { mkdtemp(&template) == nil ? -1 : 0 }
    let draft = String(buffer: template)
    defer { rmdir(draft) }
    try fill(draft)
    try attempt("save \(path)") { rename(draft, path) }
    try flush(folder(of: path))
  }
}
