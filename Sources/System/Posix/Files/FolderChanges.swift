import Glibc

/// A descriptor of `inotify(7)`, which is readable once a name has come to a folder, or gone from it.
package struct FolderChanges: Sendable {
  package let descriptor: Descriptor

  package init(in folder: String) throws(SystemError) {
    let action = "watch \(folder)"
    let events = Descriptor(owning: try attempt(action) { inotify_init1(Int32(IN_NONBLOCK | IN_CLOEXEC)) })
    try attempt(action) { inotify_add_watch(events.number, folder, UInt32(IN_CREATE | IN_DELETE)) }
    descriptor = events
  }

  /// Forgets the changes so far.
  package func clear() { while (try? descriptor.read(upTo: 4096)) != nil {} }
}
