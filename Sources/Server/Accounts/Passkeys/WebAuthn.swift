import BiodAccountProtocol
import BiodBase64
import BiodFIDO2
import BiodSodium
import FoundationEssentials

// What passes between the server and a browser's `navigator.credentials`, in WebAuthn Level 3's words.

/// For `create` or `get`. Bytes are in base64url.
package struct PasskeyRequest: Encodable {
  struct Holder: Encodable {
    let id: String
    let name: String
    let displayName: String
  }

  let challenge: String
  let site: String
  /// In milliseconds.
  let timeout: Int64
  var siteName: String?
  var user: Holder?
  var algorithms: [Int32]?
  /// The account's passkeys, so that no authenticator makes a second.
  var exclude: [String]?
}

/// The fields of a browser's answer, by name.
package struct PasskeyAnswer {
  private let field: (String) -> String

  package init(_ field: @escaping (String) -> String) { self.field = field }

  func bytes(_ name: String, _ sizes: ClosedRange<Int>) throws(Problem) -> [UInt8] {
    guard let bytes = Base64.url.decode(field(name)), sizes.contains(bytes.count) else {
      throw Problem(
        .invalidRequest, "\(name) must be \(sizes.lowerBound) to \(sizes.upperBound) bytes, in base64url.")
    }
    return bytes
  }

  func credentialID() throws(Problem) -> [UInt8] { try bytes("id", 16...1023) }
}

/// What the browser says of the page that asked.
struct ClientData {
  private struct Fields: Decodable {
    let type: String
    let challenge: String
    let origin: String
    let crossOrigin: Bool?
  }

  let hash: [UInt8]
  private let fields: Fields

  init(_ answer: PasskeyAnswer) throws(Problem) {
    let json = try answer.bytes("clientDataJSON", 1...1024)
    guard let fields = try? JSONDecoder().decode(Fields.self, from: Data(json)) else {
      throw Problem(.invalidRequest, "clientDataJSON must be a JSON object with type, challenge and origin.")
    }
    (hash, self.fields) = (sha256(json), fields)
  }

  var challenge: String { fields.challenge }

  func flaw(as type: String, at origin: Origin) -> String? {
    guard fields.type.utf8.elementsEqual(type.utf8) else {
      return "the type in clientDataJSON is not \(type)"
    }
    guard fields.origin.utf8.elementsEqual(origin.description.utf8), fields.crossOrigin != true else {
      return "the origin in clientDataJSON is not \(origin)"
    }
    return nil
  }
}

/// What the authenticator says (section 6.1).
struct AuthenticatorData {
  private static let presentAndVerified: UInt8 = 0x01 | 0x04
  private static let hasCredential: UInt8 = 0x40

  let bytes: [UInt8]

  init(_ answer: PasskeyAnswer) throws(Problem) {
    bytes = try answer.bytes("authenticatorData", CredentialKey.assertionSize...4096)
  }

  var counter: UInt32 { bytes[33..<37].reduce(0) { $0 << 8 | UInt32($1) } }

  func flaw(at site: String) -> String? {
    guard bytes.starts(with: sha256(Array(site.utf8))) else { return "authenticatorData is not for \(site)" }
    guard bytes[32] & Self.presentAndVerified == Self.presentAndVerified else {
      return "authenticatorData does not say that a finger, face or PIN was checked"
    }
    return nil
  }

  /// After the counter come the model's 16 bytes, and then the id with its length.
  func introduces(_ id: [UInt8]) -> Bool {
    let length = [UInt8(truncatingIfNeeded: id.count >> 8), UInt8(truncatingIfNeeded: id.count)]
    return bytes[32] & Self.hasCredential != 0 && bytes.dropFirst(37 + 16).starts(with: length + id)
  }

  /// The key comes after the id.
  func key(of id: [UInt8]) -> CredentialKey? {
    CredentialKey(cose: bytes.dropFirst(37 + 16 + 2 + id.count)).flatMap { $0.isSound ? $0 : nil }
  }
}
