import BiodKit
import BiodPosix

/// `~/.ssh/biod`, which holds all that a set-up needs. Its scripts take no program of biod's, so they outlast it.
struct SetupFolder {
  let home: String

  init() throws {
    guard let home = ThisProcess.environment("HOME"), home.hasPrefix("/") else {
      throw Refusal(.invalidInput, "Set HOME to your home folder.")
    }
    // The files that root replaced would become root's, and ssh refuses or cannot read those.
    guard Files.otherOwner(of: home) == nil else {
      throw Refusal(
        .invalidInput, "\(home) is another user's home folder. Run this as that user, without sudo.")
    }
    self.home = home
  }

  var path: String { home + "/.ssh/biod" }
  var exists: Bool { FileFacts(path: path) != nil }

  subscript(name: String) -> String { path + "/" + name }

  /// Nil if there is no such file.
  func text(_ name: String) throws -> String? { Files.exists(self[name]) ? try Files.text(self[name]) : nil }

  func write(_ text: String, to name: String, isProgram: Bool = false) throws {
    for folder in [home + "/.ssh", path] { try Files.makeFolder(folder, mode: 0o700) }
    try Files.replace(self[name]) { file in
      try file.write(Array(text.utf8))
      if isProgram { try file.makeExecutable() }
    }
  }

  func remove(_ names: [String]) { for name in names { Files.remove(self[name]) } }

  func key(id: String) -> UsedKey? { (try? text(id + ".pub")).flatMap(UsedKey.init(line:)) }

  func write(_ key: UsedKey) throws { try write(key.line + "\n", to: key.id + ".pub") }

  /// Removes a key's public half and certificates, and the folder if that empties it.
  func removeFiles(of key: UsedKey) {
    remove(((try? Files.list(path)) ?? []).filter { $0.hasPrefix(key.id + ".") })
    Files.removeIfEmpty(folder: path)
  }
}
