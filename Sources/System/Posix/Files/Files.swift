import BiodCLinux
import Glibc

/// Whole files and folders. Whatever is created is private to its owner unless a mode says otherwise.
package enum Files {
  /// For reading. Without O_NONBLOCK, a pipe put where a file belongs would hang the caller.
  package static func open(_ path: String) throws(SystemError) -> Descriptor {
    try Descriptor(path: path, flags: O_RDONLY | O_NONBLOCK)
  }

  /// For reading a file that a person names, which may well be a pipe.
  package static func openWaiting(_ path: String) throws(SystemError) -> Descriptor {
    try Descriptor(path: path, flags: O_RDONLY)
  }

  package static func read(_ path: String, limit: Int = 1 << 20) throws(SystemError) -> [UInt8] {
    let file = try open(path)
    do { return try file.readAll(limit: limit) } catch {
      throw SystemError(action: "read \(path)", code: error.code)
    }
  }

  /// Reads a short file in one call, so that no stray copy of it stays in memory. It must be this
  /// user's, and closed to all others.
  package static func readSecret(_ path: String, limit: Int) throws(SystemError) -> [UInt8] {
    let file = try open(path)
    var facts = stat()
    try attempt("read \(path)") { fstat(file.number, &facts) }
    guard facts.st_uid == geteuid(), facts.st_mode & 0o077 == 0 else {
      throw SystemError(action: "trust \(path) until it is this user's with mode 600", code: EPERM)
    }
    return try file.read(upTo: limit)
  }

  package static func text(_ path: String) throws(SystemError) -> String {
    String(decoding: try read(path), as: UTF8.self)
  }

  /// The sorted names in a folder, without any that is not UTF-8.
  package static func list(_ path: String) throws(SystemError) -> [String] {
    try rawNames(in: path).compactMap { String(validating: $0, as: UTF8.self) }.sorted()
  }

  package static func rawNames(in path: String) throws(SystemError) -> [[UInt8]] {
    guard let folder = opendir(path) else { throw SystemError(action: "list \(path)", code: errno) }
    defer { closedir(folder) }
    var names: [[UInt8]] = []
    while let entry = readdir(folder), let name = UnsafeRawPointer(entry.pointer(to: \.d_name)) {
      names.append(Array(UnsafeRawBufferPointer(start: name, count: strlen(name))))
    }
    return names.filter { $0 != Array(".".utf8) && $0 != Array("..".utf8) }
  }

  /// Puts a file in place so that a crash leaves either all of it or none.
  package static func writeDurably(_ bytes: [UInt8], named name: String, in folder: String) throws {
    remove("\(folder)/\(name).new")
    try create("\(folder)/\(name).new", holding: bytes)
    try renameDurably("\(name).new", to: name, in: folder)
  }

  /// Fails if there is anything at `path` already.
  package static func create(_ path: String) throws(SystemError) -> Descriptor {
    try Descriptor(path: path, flags: O_WRONLY | O_CREAT | O_EXCL)
  }

  package static func create(_ path: String, holding bytes: [UInt8], for uid: UInt32? = nil)
    throws(SystemError)
  {
    let file = try create(path)
    uid.map(file.give)
    try file.write(bytes)
    try attempt("save \(path)") { fsync(file.number) }
  }

  /// Returns once what another has written to a file would survive a power cut.
  package static func flush(_ path: String) throws(SystemError) {
    let file = try Descriptor(path: path, flags: O_RDONLY)
    try attempt("save \(path)") { fsync(file.number) }
  }

  package static func renameDurably(_ old: String, to new: String, in folder: String) throws(SystemError) {
    let parent = try Descriptor(path: folder, flags: O_RDONLY | O_DIRECTORY)
    try attempt("save \(folder)/\(new)") { renameat(parent.number, old, parent.number, new) }
    try attempt("save \(folder)/\(new)") { fsync(parent.number) }
  }

  /// Creates a folder if it is missing, and locks it against every other process that asks the same.
  /// The lock lasts as long as the descriptor.
  package static func claimFolder(_ path: String, mode: UInt32) throws(SystemError) -> Descriptor? {
    try makeFolder(path, mode: mode)
    let folder = try Descriptor(path: path, flags: O_RDONLY | O_DIRECTORY)
    return flock(folder.number, LOCK_EX | LOCK_NB) == 0 ? folder : nil
  }

  /// Waits for the lock on a file, which is made if it is missing. It lasts as long as the descriptor.
  package static func lock(_ path: String) throws(SystemError) -> Descriptor {
    let file = try Descriptor(path: path, flags: O_RDWR | O_CREAT)
    try attempt("lock \(path)") { flock(file.number, LOCK_EX) }
    return file
  }

  /// False only if the path is certainly not there.
  package static func exists(_ path: String) -> Bool { access(path, F_OK) == 0 || errno != ENOENT }

  package static func remove(_ path: String) { unlink(path) }

  /// Removes a file, or a folder with all that is in it. It follows no symbolic link.
  package static func removeTree(_ path: String) throws(SystemError) {
    guard unlink(path) != 0, errno != ENOENT else { return }
    guard errno == EISDIR else { throw SystemError(action: "remove \(path)", code: errno) }
    for name in try list(path) { try removeTree("\(path)/\(name)") }
    try attempt("remove \(path)") { rmdir(path) }
  }

  /// Gives a file a second name.
  package static func link(_ path: String, as second: String) throws(SystemError) {
    try attempt("keep \(path) as \(second)") { Glibc.link(path, second) }
  }

  /// The folder that a file's path lies in.
  package static func folder(of path: String) -> String {
    (path.hasPrefix("/") ? "/" : "./") + path.split(separator: "/").dropLast().joined(separator: "/")
  }

  /// From the root, and through no symbolic link. Nil if there is nothing at `path`.
  package static func resolved(_ path: String) -> String? {
    guard let resolved = realpath(path, nil) else { return nil }
    defer { free(resolved) }
    return String(cString: resolved)
  }

  /// Whether a file at `path` would lie in `folder`, at any depth and under whatever name.
  package static func isPath(_ path: String, inside folder: String) -> Bool {
    guard let wanted = FileFacts(path: folder)?.identity else { return false }
    let parts = (resolved(path) ?? resolved(Self.folder(of: path)) ?? "").split(separator: "/")
    return parts.indices.contains {
      FileFacts(path: "/" + parts[...$0].joined(separator: "/"))?.identity == wanted
    }
  }

  static func linkTarget(_ path: String) -> String? {
    var text = [CChar](repeating: 0, count: Int(PATH_MAX))
    return readlink(path, &text, text.count) > 0 ? String(buffer: text) : nil
  }

  /// Creates a folder, and any above it, if it is missing.
  package static func makeFolder(_ path: String, mode: UInt32) throws(SystemError) {
    guard !exists(path) else { return }
    try makeFolder(folder(of: path), mode: 0o755)
    // Another process may be making it too.
    try attempt("create \(path)") { mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -1 }
    try attempt("create \(path)") { chmod(path, mode) }
  }
}
