import Glibc

// What it takes to replace a file that is somebody else's work.
extension Files {
  /// False for a file that is read-only, or lies in a folder that is, and for a link that leads nowhere.
  package static func mayReplace(_ path: String) -> Bool {
    guard let resolved = realpath(path, nil) else {
      return !isLink(path) && access(folder(of: path), W_OK) == 0
    }
    defer { free(resolved) }
    return access(resolved, W_OK) == 0 && access(folder(of: String(cString: resolved)), W_OK) == 0
  }

  /// Nil unless this process is root's, and the folder is not.
  package static func otherOwner(of folder: String) -> (uid: UInt32, gid: UInt32)? {
    var facts = stat()
    return geteuid() == 0 && stat(folder, &facts) == 0 && facts.st_uid != 0
      ? (facts.st_uid, facts.st_gid) : nil
  }

  /// Whether `name` in `parent` is a folder, and no link to one, that belongs to root or to that parent's owner.
  package static func isFolder(_ name: String, keptByOwnerOf parent: String) -> Bool {
    var (own, parents) = (stat(), stat())
    return lstat("\(parent)/\(name)", &own) == 0 && stat(parent, &parents) == 0
      && own.st_mode & S_IFMT == S_IFDIR
      && [0, parents.st_uid].contains(own.st_uid)
  }

  package static func isLink(_ path: String) -> Bool { linkTarget(path) != nil }

  /// Waits for the lock on a folder. It lasts as long as the descriptor.
  package static func lock(folder path: String) throws(SystemError) -> Descriptor {
    let folder = try Descriptor(path: path, flags: O_RDONLY | O_DIRECTORY)
    try attempt("lock \(path)") { flock(folder.number, LOCK_EX) }
    return folder
  }
}

extension Descriptor {
  /// Does nothing if there is no file at `path`.
  package func takeMode(of path: String) throws(SystemError) {
    var facts = stat()
    guard stat(path, &facts) == 0 else { return }
    try attempt("keep the mode of \(path)") { fchmod(number, facts.st_mode & 0o777) }
  }
}
