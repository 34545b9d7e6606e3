import BiodPosix
import FoundationEssentials

/// What an ID token or the user info says (OpenID Connect Core, sections 2 and 5.1).
struct Claims: Decodable {
  /// One name, or a list of them.
  struct Audience: Decodable {
    let names: [String]

    init(from decoder: any Decoder) throws {
      names = try (try? [String](from: decoder)) ?? [String(from: decoder)]
    }
  }

  /// Apple and Entra may send a boolean as a string.
  struct Flag: Decodable {
    let isTrue: Bool

    init(from decoder: any Decoder) throws {
      isTrue = try (try? Bool(from: decoder)) ?? ["true", "True", "1"].contains(String(from: decoder))
    }
  }

  private struct AppleUser: Decodable {
    let name: [String: String?]
  }

  private static let skewSeconds = 60.0

  let sub: String
  private(set) var email: String?
  private var emailVerified: Flag?
  private(set) var name: String?
  /// When the user last proved who they are.
  private let authTime: Double?
  /// Entra's: whether the email's domain is the tenant's own. It sends no `email_verified`.
  private let xmsEdov: Flag?
  /// Google's: the domain whose accounts it hosts.
  private let hd: String?
  /// Apple's: the school or business that manages the account.
  private let orgId: String?
  private let iss: String?
  private let aud: Audience?
  private let azp: String?
  private let nonce: String?
  private let exp: Double?
  private let nbf: Double?

  /// Section 3.1.3.7. The signature has been checked already.
  func check(issuers: [String], audience: String, nonce expected: String, at now: Timestamp) throws {
    let seconds = Double(now.seconds)
    let checks = [
      ("issuer", issuers.contains(iss ?? "")),
      // No other audience is trusted, so a token that has one is refused.
      ("audience", aud?.names == [audience] && (azp ?? audience) == audience),
      ("nonce", nonce == expected),
      ("lifetime", seconds < (exp ?? 0) + Self.skewSeconds && (nbf ?? 0) <= seconds + Self.skewSeconds),
      ("subject", (1...255).contains(sub.utf8.count)),
    ]
    if let (failed, _) = checks.first(where: { !$1 }) {
      throw Provider.Rejection(description: "the ID token's \(failed)")
    }
  }

  /// Okta, for one, says only in the user info whether the email is verified.
  var needsUserInfo: Bool { email == nil || (emailVerified ?? xmsEdov) == nil }

  var isOfOrganization: Bool { hd != nil || orgId != nil }

  mutating func add(userInfo more: Claims) throws {
    guard more.sub.utf8.elementsEqual(sub.utf8) else {
      throw Provider.Rejection(description: "the user info's subject")
    }
    name = name ?? more.name
    // The flag is about the email beside it.
    if email == nil || email?.lowercased().utf8.elementsEqual((more.email ?? "").lowercased().utf8) == true {
      (email, emailVerified) = (more.email, more.emailVerified)
    }
  }

  /// Nil if the token does not say.
  func proved(at now: Timestamp) -> Timestamp? {
    authTime.map { Timestamp(milliseconds: Int64(max(0, min($0 * 1000, Double(now.milliseconds))))) }
  }

  /// Google calls any address verified that ever was, though only those that it hosts cannot have changed hands.
  /// Nil if the provider does not say.
  func isEmailVerified(byGoogle isGoogle: Bool) -> Bool? {
    let isHosted =
      hd != nil || ["@gmail.com", "@googlemail.com"].contains(where: (email ?? "").lowercased().hasSuffix)
    return (emailVerified ?? xmsEdov).map { $0.isTrue && (!isGoogle || isHosted) }
  }

  /// That JSON is not signed, so only the name is taken from it, and never the email.
  static func name(inAppleUser json: String) -> String? {
    guard TextLimits.allow(json: Array(json.utf8)) else { return nil }
    return (try? JSONDecoder().decode(AppleUser.self, from: Data(json.utf8))).map { user in
      ["firstName", "lastName"].compactMap { user.name[$0] ?? nil }.joined(separator: " ")
    }
  }
}
