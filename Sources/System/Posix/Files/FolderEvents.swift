import BiodCLinux
import Glibc

/// Tells which files in a folder have been written and closed, or moved into it: see inotify(7).
package struct FolderEvents {
  /// It is readable when there is news.
  package let descriptor: Descriptor

  package init(folder: String) throws(SystemError) {
    let action = "watch \(folder)"
    let number = try attempt(action) { inotify_init1(Int32(IN_NONBLOCK | IN_CLOEXEC)) }
    descriptor = Descriptor(owning: number)
    try attempt(action) { inotify_add_watch(number, folder, UInt32(IN_CLOSE_WRITE | IN_MOVED_TO)) }
  }

  /// Takes the news, and says whether it may be of this file.
  package func takeNews(of name: String) -> Bool {
    var (rest, isNamed) = (((try? descriptor.read(upTo: 16 << 10)) ?? [])[...], false)
    while case let size = MemoryLayout<inotify_event>.size, rest.count >= size {
      let event = rest.withUnsafeBytes { $0.loadUnaligned(as: inotify_event.self) }
      let named = rest.dropFirst(size).prefix(Int(event.len)).prefix { $0 != 0 }
      isNamed = isNamed || named.elementsEqual(name.utf8) || event.mask & UInt32(IN_Q_OVERFLOW) != 0
      rest = rest.dropFirst(size + Int(event.len))
    }
    return isNamed
  }
}
