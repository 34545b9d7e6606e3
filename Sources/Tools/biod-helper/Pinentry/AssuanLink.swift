import BiodPosix
import BiodSecretFormats

/// One end of a conversation in Assuan.
struct AssuanLink {
  private let input: LineReader
  private let output: Descriptor

  init(from input: Descriptor, to output: Descriptor) {
    (self.input, self.output) = (LineReader(input), output)
  }

  /// Nil at the end of input.
  func receive() throws -> AssuanLine? {
    while let line = try input.line(limit: AssuanLine.sizeLimit + 1).map(AssuanLine.init(bytes:)) {
      if !line.word.isEmpty { return line }
    }
    return nil
  }

  func send(_ lines: [AssuanLine]) throws {
    try output.write(lines.flatMap { $0.bytes + [UInt8(ascii: "\n")] })
  }
}

// The errors' numbers are libgpg-error's, with a pinentry as their source.
extension AssuanLine {
  static let ok = AssuanLine("OK")
  static let fromCache = AssuanLine("S PASSWORD_FROM_CACHE")
  static let cancelled = AssuanLine("ERR 83886179 Operation cancelled <Pinentry>")
  static let noPinentry = AssuanLine("ERR 83886165 No pinentry <Pinentry>")
  static let tooLong = AssuanLine("ERR 83886343 Line passed to IPC too long <Pinentry>")

  /// The middle button of three.
  var isNotConfirmed: Bool { word == "ERR" && text.hasPrefix("83886194") }
}
