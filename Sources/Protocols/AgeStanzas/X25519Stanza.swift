import BiodAgeKeys
import BiodBase64
import BiodReports
import BiodSodium

/// A file key, wrapped for an X25519 recipient (c2sp.org/age). It does not say for which.
package struct X25519Stanza: Sendable {
  package static let type: String = "X25519"
  package static let fileKeySize: Int = 16
  private static let size = 64
  private static let lowOrder = Refusal(
    .invalidInput, "That is not a sound X25519 key: it gives a secret of all zeros.")

  /// The sender's share, and then the body.
  package let bytes: [UInt8]

  private init(bytes: [UInt8]) { self.bytes = bytes }

  /// `arguments` are those after the type. Nil if it is malformed.
  package init?(arguments: [String], body: [UInt8]) {
    guard arguments.count == 1, let share = Base64.unpadded.decode(arguments[0]), share.count == X25519.size,
      share.count + body.count == Self.size
    else { return nil }
    bytes = share + body
  }

  package init(wrapping fileKey: [UInt8], for recipient: AgeRecipient) throws {
    guard let sender = AgeKey(scalar: randomBytes(X25519.size)),
      let body = try OneTimeBox.seal(
        fileKey,
        key: Self.wrapKey(sender, with: recipient.bytes, salt: sender.recipient.bytes + recipient.bytes))
    else { throw Self.lowOrder }
    bytes = sender.recipient.bytes + body
  }

  /// Nil unless `bytes` is whole stanzas.
  package static func list(_ bytes: [UInt8]) -> [X25519Stanza]? {
    guard bytes.count.isMultiple(of: size) else { return nil }
    return stride(from: 0, to: bytes.count, by: size).map {
      X25519Stanza(bytes: Array(bytes[$0..<$0 + size]))
    }
  }

  package var share: [UInt8] { Array(bytes.prefix(X25519.size)) }
  package var body: [UInt8] { Array(bytes.dropFirst(X25519.size)) }

  /// Nil if it is for another key.
  package func fileKey(for key: AgeKey) throws -> [UInt8]? {
    try OneTimeBox.open(body, key: Self.wrapKey(key, with: share, salt: share + key.recipient.bytes))
  }

  private static func wrapKey(_ key: AgeKey, with point: [UInt8], salt: [UInt8]) throws -> [UInt8] {
    guard var shared = X25519.multiply(point, by: key.scalar) else { throw lowOrder }
    defer { wipe(&shared) }
    return hkdfSHA256(shared, salt: salt, info: "age-encryption.org/v1/X25519")
  }
}
