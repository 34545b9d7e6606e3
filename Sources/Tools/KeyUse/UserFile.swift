import BiodPosix

/// A file of the user's own, which gains or loses one line. Its other bytes, its mode and a link to it stay.
struct UserFile {
  let path: String

  var isWritable: Bool { Files.mayReplace(path) }

  func bytes() throws -> [UInt8] { Files.exists(path) ? try Files.read(path, limit: 64 << 20) : [] }

  func addAtTop(_ line: String) throws { try write(Array((line + "\n").utf8) + bytes()) }

  /// Removes the first such line, and the file too if it held nothing else.
  func remove(_ line: String) throws {
    let newline = UInt8(ascii: "\n")
    var lines = try bytes().split(separator: newline, omittingEmptySubsequences: false)
    guard isWritable, let index = lines.firstIndex(where: { $0.elementsEqual(line.utf8) }) else { return }
    lines.remove(at: index)
    let rest = Array(lines.joined(separator: [newline]))
    if rest.isEmpty, !Files.isLink(path) { Files.remove(path) } else { try write(rest) }
  }

  private func write(_ bytes: [UInt8]) throws {
    try Files.replace(path) { file in
      try file.write(bytes)
      try file.takeMode(of: path)
    }
  }
}
