import BiodBase64
import BiodPosix
import BiodReports

/// A message between age and a plugin (c2sp.org/age-plugin): a line of words, and a body in base64.
package struct Stanza: Equatable, Sendable {
  /// Of the first line, and of the body in base64.
  package static let sizeLimit: Int = 64 << 10
  private static let width = 64
  private static let malformed = Refusal(
    .invalidInput, "age sent a stanza that is malformed, or over \(sizeLimit >> 10) KiB.")

  package let command: String
  package let arguments: [String]
  package let body: [UInt8]

  package init(_ command: String, _ arguments: [String] = [], body: [UInt8] = []) {
    (self.command, self.arguments, self.body) = (command, arguments, body)
  }

  package init(from input: LineReader) throws(Refusal) {
    func line() throws(Refusal) -> [UInt8] {
      guard let line = try? input.line(limit: Self.sizeLimit) else { throw Self.malformed }
      return line
    }
    let words = try line().split(separator: UInt8(ascii: " "), omittingEmptySubsequences: false)
    guard words.count >= 2, words[0].elementsEqual("->".utf8),
      words.allSatisfy({ !$0.isEmpty && $0.allSatisfy { $0 > 0x20 && $0 < 0x7f } })
    else { throw Self.malformed }
    var (encoded, last) = ([UInt8](), [UInt8]())
    repeat {
      last = try line()
      encoded += last
      guard last.count <= Self.width, encoded.count <= Self.sizeLimit else { throw Self.malformed }
    } while last.count == Self.width
    guard let body = Base64.unpadded.decode(encoded[...]) else { throw Self.malformed }
    let texts = words.dropFirst().map { String(decoding: $0, as: UTF8.self) }
    self.init(texts[0], Array(texts.dropFirst()), body: body)
  }

  /// The body ends with a short line, which may be empty.
  package var bytes: [UInt8] {
    let encoded = Array(Base64.unpadded.encode(body).utf8)
    return Array(((["->", command] + arguments).joined(separator: " ") + "\n").utf8)
      + stride(from: 0, through: encoded.count, by: Self.width).flatMap {
        encoded[$0...].prefix(Self.width) + [UInt8(ascii: "\n")]
      }
  }
}
