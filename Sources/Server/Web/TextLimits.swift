import BiodAccounts

/// Limits on a request's text that are checked on its bytes, before any of it is compared or hashed: for a run of
/// accents, that takes quadratic time.
enum TextLimits {
  private static let nameSize = 64
  private static let valueSize = 256
  /// What a person types. The rules for each check its size first. `user` is Apple's, and is JSON.
  private static let typed = ["email", "name", "password", "confirmation", "current", "user", "username"].map
  {
    Array($0.utf8)
  }
  private static let (quote, backslash) = (UInt8(ascii: "\""), UInt8(ascii: "\\"))

  static let refusal = Problem(
    .invalidRequest,
    "Send UTF-8. A field's name may be \(nameSize) bytes. A value that is not ASCII may be \(valueSize), unless a person types it."
  )

  static func allow(name: String, value: String) -> Bool {
    allow(name: name.utf8, size: value.utf8.count, isASCII: value.utf8.allSatisfy { $0 < 0x80 })
  }

  static func allow(json: [UInt8]) -> Bool {
    // JSONDecoder would take UTF-16, which always has a zero byte, and whose accents would look like ASCII here.
    guard !json.contains(0) else { return false }
    var (name, last) = (ArraySlice<UInt8>(), ArraySlice<UInt8>())
    var index = 0
    while index < json.count {
      if json[index] == UInt8(ascii: ":") {
        guard last.count <= nameSize else { return false }
        name = last
      } else if json[index] == quote {
        let start = index + 1
        var isASCII = true
        index = start
        while index < json.count, json[index] != quote {
          let isEscape = json[index] == backslash && index + 1 < json.count
          if json[index] >= 0x80 || isEscape && json[index + 1] == UInt8(ascii: "u") { isASCII = false }
          index += isEscape ? 2 : 1
        }
        last = json[start..<min(index, json.count)]
        guard allow(name: name, size: last.count, isASCII: isASCII) else { return false }
      }
      index += 1
    }
    return true
  }

  private static func allow(name: some Collection<UInt8>, size: Int, isASCII: Bool) -> Bool {
    name.count <= nameSize && (size <= valueSize || isASCII || typed.contains { $0.elementsEqual(name) })
  }
}

extension Call {
  /// Nil if it is missing, or past the limits.
  func query(_ name: String) -> String? {
    request.query(name).flatMap { TextLimits.allow(name: name, value: $0) ? $0 : nil }
  }

  func header(_ name: String) -> String? { request.header(name)?.asciiOrEmpty }
}

extension String {
  var asciiOrEmpty: String { utf8.allSatisfy { $0 < 0x80 } ? self : "" }
}
