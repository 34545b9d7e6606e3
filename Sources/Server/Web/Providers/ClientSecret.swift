import BiodAccounts
import BiodBase64
import BiodJOSE
import BiodPosix

/// How the server proves itself to a provider.
enum ClientSecret: Sendable {
  case fixed(String)
  /// Apple's: a short-lived token, signed with the key from the developer account.
  case signed(team: String, keyID: String, pem: [UInt8])

  private struct Claims: Encodable {
    let iss: String
    let sub: String
    let aud: String
    let iat: Int64
    let exp: Int64
  }

  init(_ section: ServerSettings.Section, isSigned: Bool) throws {
    guard isSigned else {
      self = .fixed(try section.required("client-secret"))
      return
    }
    self = try .signed(
      team: section.required("team-id"), keyID: section.required("key-id"),
      pem: section.file("key-file"))
    // A wrong file is told now, and not at someone's sign-in.
    _ = try text(for: "", audience: "", at: .now())
  }

  func text(for client: String, audience: String, at now: Timestamp) throws -> String {
    switch self {
    case .fixed(let secret): return secret
    case .signed(let team, let keyID, let pem):
      let claims = Claims(iss: team, sub: client, aud: audience, iat: now.seconds, exp: now.seconds + 300)
      guard let token = JOSE.signES256(Base64.url.encode(try encodeJSON(claims)), keyID: keyID, pem: pem)
      else {
        throw BadSetting("[provider apple]: key-file must be the .p8 file from Apple, a P-256 key in PEM")
      }
      return token
    }
  }
}
