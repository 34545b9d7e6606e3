import BiodBase64
import BiodPosix
import BiodSodium
import FoundationEssentials

/// How a person showed that they were there. The raw values are those of RFC 8176.
public enum AuthMethod: String, Codable, Sendable {
  case finger = "fpt"
  case passcode = "pin"
  case password = "pwd"

  /// As a person would say it.
  package var name: String {
    switch self {
    case .finger: "finger"
    case .passcode: "passcode"
    case .password: "password"
    }
  }
}

/// What a statement must answer.
package struct Challenge: Sendable {
  package let audience: String
  package let nonce: String

  package init(audience: String, nonce: String) {
    self.audience = audience
    self.nonce = nonce
  }
}

/// "The holder of this key was present just now, and answers this challenge."
///
/// In transit it is a compact JWS (RFC 7515), signed with EdDSA (RFC 8037).
public struct Statement: Codable, Equatable, Sendable {
  /// Why a statement was not accepted.
  public enum Flaw: Error {
    case malformed, badSignature, wrongAudience, expired
    /// Its nonce is not one that the verifier is waiting for.
    case unknownChallenge
  }

  package static let lifetime: Int64 = 120
  /// How far the signer's clock may run ahead of the verifier's.
  private static let clockSkew: Int64 = 60
  private static let sizeLimit = 32 << 10

  /// Whom it is for.
  public let aud: String
  /// The verifier's challenge.
  public let nonce: String
  /// When it was made and when it expires, in seconds since 1970.
  public let iat: Int64
  public let exp: Int64
  /// How the user was checked: always one method.
  public let amr: [AuthMethod]

  package init(answering challenge: Challenge, by method: AuthMethod, at now: Timestamp) {
    aud = challenge.audience
    nonce = challenge.nonce
    iat = now.seconds
    exp = now.seconds + Self.lifetime
    amr = [method]
  }

  /// Nothing in `compact` is parsed until its signature holds. The algorithm is the key's, whatever
  /// the header says. Its times are not looked at.
  package init(verifying compact: String, with key: PublicKey, audience: String)
    throws(Flaw)
  {
    guard compact.utf8.count <= Self.sizeLimit else { throw .malformed }
    let text = Array(compact.utf8)
    let parts = text.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false)
    guard parts.count == 3, let claims = Base64.url.decode(parts[1]),
      let signature = Base64.url.decode(parts[2])
    else { throw .malformed }
    guard key.verifies(signature, of: Array(text[..<parts[1].endIndex])) else { throw .badSignature }
    guard let statement = try? JSONDecoder().decode(Statement.self, from: Data(claims)),
      statement.amr.count == 1
    else { throw .malformed }
    guard statement.aud.utf8.elementsEqual(audience.utf8) else { throw .wrongAudience }
    self = statement
  }

  /// For a verifier that does not know when its challenge was issued.
  package init(verifying compact: String, with key: PublicKey, audience: String, at now: Timestamp)
    throws(Flaw)
  {
    try self.init(verifying: compact, with: key, audience: audience)
    guard iat <= now.seconds + Self.clockSkew, now.seconds < exp else { throw .expired }
  }

  package func signed(with key: SigningKey) throws -> String {
    // Every login makes one, and `JSONEncoder` took longer over the whole than Ed25519 does to sign it.
    let methods = amr.map { #""\#($0.rawValue)""# }.joined(separator: ",")
    let claims =
      try
      #"{"aud":\#(quoted(aud)),"nonce":\#(quoted(nonce)),"iat":\#(iat),"exp":\#(exp),"amr":[\#(methods)]}"#
    return key.jwt(claims: Array(claims.utf8))
  }

  private func quoted(_ text: String) throws -> String {
    let isPlain = text.utf8.allSatisfy { $0 >= 0x20 && $0 != UInt8(ascii: "\"") && $0 != UInt8(ascii: "\\") }
    return isPlain ? "\"\(text)\"" : String(decoding: try JSONEncoder().encode(text), as: UTF8.self)
  }
}
