import Glibc

/// Reads lines through a buffer, for a protocol that has its input to itself.
package final class LineReader {
  private let source: Descriptor?
  private var unread: ArraySlice<UInt8>

  package init(_ source: Descriptor) { (self.source, unread) = (source, []) }
  package init(_ bytes: [UInt8]) { (source, unread) = (nil, bytes[...]) }

  /// The next line without its LF, or nil at the end of input. The last may lack one.
  package func line(limit: Int) throws(SystemError) -> [UInt8]? {
    var line: [UInt8] = []
    while true {
      if unread.isEmpty { unread = try source?.read(upTo: 4096)[...] ?? [] }
      guard !unread.isEmpty else { return line.isEmpty ? nil : line }
      let part = unread.prefix { $0 != UInt8(ascii: "\n") }
      line += part
      guard line.count <= limit else { throw SystemError(action: "read a line", code: EMSGSIZE) }
      unread = unread[part.endIndex...]
      if unread.popFirst() != nil { return line }
    }
  }
}
