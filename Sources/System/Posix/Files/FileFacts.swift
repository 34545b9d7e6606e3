import Glibc

/// What `stat(2)` says of a file. Two are equal if the file was neither replaced nor written between them.
package struct FileFacts: Equatable, Sendable {
  /// Which file it is, under whatever name.
  package struct Identity: Equatable, Sendable {
    fileprivate let device: UInt64
    fileprivate let inode: UInt64
  }

  package let identity: Identity
  package let size: Int
  package let owner: UInt32
  /// False for a folder, a pipe or a device.
  package let isRegular: Bool
  private let modified: Duration

  package init?(path: String) {
    var facts = stat()
    guard stat(path, &facts) == 0 else { return nil }
    self.init(facts)
  }

  package init?(_ file: Descriptor) {
    var facts = stat()
    guard fstat(file.number, &facts) == 0 else { return nil }
    self.init(facts)
  }

  private init(_ facts: stat) {
    identity = Identity(device: UInt64(facts.st_dev), inode: UInt64(facts.st_ino))
    (size, owner) = (Int(facts.st_size), facts.st_uid)
    isRegular = facts.st_mode & S_IFMT == S_IFREG
    modified = .seconds(facts.st_mtim.tv_sec) + .nanoseconds(facts.st_mtim.tv_nsec)
  }
}
