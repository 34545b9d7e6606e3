import FoundationEssentials

/// The forms of RFC 4648 that biod uses. Foundation does the work: libsodium takes 5 ms for each megabyte.
package enum Base64 {
  /// Padded, as in PEM and OpenSSH.
  case standard
  /// URL-safe and unpadded, as in JOSE.
  case url
  /// As in Argon2's hashes.
  case unpadded

  private static let padding = UInt8(ascii: "=")

  package func encode(_ bytes: [UInt8]) -> String { String(decoding: characters(for: bytes), as: UTF8.self) }

  /// Accepts only the canonical encoding.
  package func decode(_ text: ArraySlice<UInt8>) -> [UInt8]? {
    var padded = Array(text)
    swapAlphabet(of: &padded)
    padded += repeatElement(Self.padding, count: -text.count & 3)
    guard let bytes = Data(base64Encoded: Data(padded)).map(Array.init), characters(for: bytes)[...] == text
    else { return nil }
    return bytes
  }

  package func decode(_ text: String) -> [UInt8]? { decode(ArraySlice(text.utf8)) }

  private func characters(for bytes: [UInt8]) -> [UInt8] {
    var text = Array(Data(bytes).base64EncodedData())
    while self != .standard, text.last == Self.padding { text.removeLast() }
    swapAlphabet(of: &text)
    return text
  }

  /// Goes from the standard alphabet to this form's, or back.
  private func swapAlphabet(of text: inout [UInt8]) {
    guard self == .url else { return }
    for index in text.indices {
      switch text[index] {
      case UInt8(ascii: "+"): text[index] = UInt8(ascii: "-")
      case UInt8(ascii: "-"): text[index] = UInt8(ascii: "+")
      case UInt8(ascii: "/"): text[index] = UInt8(ascii: "_")
      case UInt8(ascii: "_"): text[index] = UInt8(ascii: "/")
      default: break
      }
    }
  }
}
