import Glibc

/// The draft to remove if a signal ends the process.
nonisolated(unsafe) private var draftPath: UnsafeMutablePointer<CChar>?

extension Files {
  /// Has `fill` write a private file beside `path`, and then puts that in its place. After an error, Ctrl-C
  /// or a crash, what was at `path` is still there.
  package static func replace<Value>(_ path: String, filling fill: (Descriptor) throws -> Value) throws
    -> Value
  {
    let draft = "\(path).\(getpid()).part"
    let file = try create(draft)
    draftPath = strdup(draft)
    let endings = [SIGINT, SIGTERM, SIGQUIT, SIGHUP]
    let handlers = endings.map { ending in
      signal(ending) { ending in
        if let draftPath { unlink(draftPath) }
        signal(ending, SIG_DFL)
        raise(ending)
      }
    }
    defer {
      remove(draft)
      for (ending, handler) in zip(endings, handlers) { signal(ending, handler) }
      free(draftPath.take())
    }
    let value = try fill(file)
    try attempt("save \(path)") { fsync(file.number) }
    try attempt("save \(path)") { rename(draft, path) }
    try flush(folder(of: path))
    return value
  }
}
