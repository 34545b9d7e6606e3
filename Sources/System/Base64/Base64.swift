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

  package func encode(_ bytes: [UInt8]) -> String {
    guard self != .standard else { return Data(bytes).base64EncodedString() }
    return String(decoding: characters(for: bytes), as: UTF8.self)
  }

  /// Accepts only the canonical encoding.
  package func decode(_ text: ArraySlice<UInt8>) -> [UInt8]? {
    var padded = Array(text)
    swapAlphabet(of: &padded)
    if self != .standard { padded += repeatElement(Self.padding, count: -text.count & 3) }
    guard let data = Data(base64Encoded: Data(padded)) else { return nil }
    let bytes = [UInt8](data)
    // Only the last group of characters can be spelled in two ways.
    let groups = max(0, bytes.count - 1) / 3
    return text.dropFirst(groups * 4) == characters(for: Array(bytes[(groups * 3)...]))[...] ? bytes : nil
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
