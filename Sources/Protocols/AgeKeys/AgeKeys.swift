import BiodReports
import BiodSodium

/// The public half of an X25519 key for age (c2sp.org/age).
package struct AgeRecipient: Equatable, Sendable {
  private static let identityPrefix = "age-plugin-biod-"

  package let bytes: [UInt8]

  package init?(bytes: [UInt8]?) {
    guard let bytes, bytes.count == X25519.size else { return nil }
    self.bytes = bytes
  }

  package init?(text: String) { self.init(bytes: Bech32.decode(text, prefix: "age")) }
  package init?(identity: String) { self.init(bytes: Bech32.decode(identity, prefix: Self.identityPrefix)) }

  package var text: String { Bech32.encode(bytes, prefix: "age") }

  /// What sends age to biod's plugin. It names the key by its public half, and so outlasts a renaming.
  package var identity: String { Bech32.encode(bytes, prefix: Self.identityPrefix).uppercased() }
}

/// The private half.
package struct AgeKey: Sendable {
  private static let prefix = "age-secret-key-"

  package let scalar: [UInt8]
  package let recipient: AgeRecipient

  package init?(scalar: [UInt8]) {
    guard let recipient = AgeRecipient(bytes: X25519.multiply(X25519.basePoint, by: scalar)) else {
      return nil
    }
    (self.scalar, self.recipient) = (scalar, recipient)
  }

  /// The one key in a file of identities. Nil if the file is not of age's at all.
  package init?(file: [UInt8]) throws(Refusal) {
    let lines = file.filter { $0 < 0x80 }.split(separator: UInt8(ascii: "\n")).compactMap { line in
      line.split { $0 <= UInt8(ascii: " ") }.prefix(2).map {
        String(decoding: $0, as: UTF8.self).lowercased()
      }
    }
    let piped = "| biodctl key import NAME /dev/stdin"
    if [["-----begin", "age"], ["age-encryption.org/v1"]].contains(lines.first) {
      throw Refusal(.unsuitable, "That file is encrypted. Run: age --decrypt FILE \(piped)")
    }
    let identities = lines.compactMap(\.first).filter { $0.hasPrefix("age-") }
    guard let identity = identities.first else { return nil }
    guard identities.count == 1 else {
      throw Refusal(
        .unsuitable,
        "That file has \(identities.count) identities. Import one at a time; for the first, run: grep ^AGE- FILE | sed -n 1p \(piped)"
      )
    }
    guard identity.hasPrefix(Self.prefix + "1") else {
      throw Refusal(
        .unsuitable, "That identity is a plugin's, or post-quantum. biod holds age's X25519 keys.")
    }
    guard let key = Bech32.decode(identity, prefix: Self.prefix).flatMap(AgeKey.init(scalar:)) else {
      throw Refusal(.unsuitable, "The identity is damaged or cut short. Use another copy.")
    }
    self = key
  }
}
