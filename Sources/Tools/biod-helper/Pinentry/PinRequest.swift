import BiodSecretFormats

/// What gpg-agent has said of the passphrase that it wants.
struct PinRequest {
  private var allowsCache = false
  private var keyInfo: [UInt8] = []
  private(set) var description = ""
  /// The pid of gpg.
  private(set) var owner: Int32?
  /// These two last for one prompt.
  var hasError = false
  var isRepeated = false

  /// Nil unless a passphrase may be kept for it. One that is typed twice is new.
  var name: SecretName? {
    allowsCache && !keyInfo.isEmpty && !isRepeated
      ? SecretName(tool: "gpg", place: keyInfo, user: Array("passphrase".utf8)) : nil
  }

  mutating func note(_ line: AssuanLine) {
    switch (line.word, line.option?.name) {
    case ("SETKEYINFO", _): keyInfo = line.text == "--clear" ? [] : line.argument
    case ("SETDESC", _): description = line.text
    case ("SETERROR", _): hasError = true
    case ("SETREPEAT", _): isRepeated = true
    case ("RESET", _): (keyInfo, description, hasError, isRepeated) = ([], "", false, false)
    case (_, "allow-external-password-cache"): allowsCache = true
    case (_, "owner"): owner = line.option.flatMap { Int32($0.value.prefix(while: \.isNumber)) }
    default: break
    }
  }

  /// gpg's first line only asks for typing, and the rest names the key.
  var reason: String? {
    let lines = description.split(whereSeparator: \.isNewline)
    let text = lines.dropFirst(lines.count > 1 ? 1 : 0).joined(separator: " ")
    return text.isEmpty ? nil : String(decoding: text.utf8.prefix(250), as: UTF8.self)
  }
}
