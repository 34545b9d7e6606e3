/// What it takes to release a key or a secret.
public enum Policy: String, CaseIterable, Codable, Sendable {
  /// A finger, the passcode or the system password.
  case owner
  /// Only a finger. The item is lost for good when another finger is enrolled, or the last is deleted.
  case finger
  /// Nothing: any process of the owner's may have it. For secrets only, such as tokens.
  case open
}

/// What a key is for. A key made for one does nothing else.
public enum KeyPurpose: String, CaseIterable, Codable, Sendable {
  /// Statements.
  case challenge
  /// Whatever ssh and git ask of the agent.
  case ssh
  /// Decrypting age's files.
  case age
}

/// A key, whose private half leaves the daemon only in a backup. It is Ed25519, unless it is for age or was imported.
public struct KeyInfo: Codable, Sendable {
  public let name: String
  public let purpose: KeyPurpose
  public let policy: Policy
  /// For how many seconds one approval serves the login session that got it.
  public let reuse: Int
  /// False once a change of fingers has invalidated it.
  public let usable: Bool
  /// The public key as a JSON Web Key. Empty unless the key is Ed25519.
  public let jwk: [String: String]
  /// The public key as a SubjectPublicKeyInfo. Empty unless the key is Ed25519.
  public let pem: String
  /// The public key as a line for `authorized_keys`. Empty for an age key.
  public let ssh: String
  /// An age key's recipient, which starts with `age1`.
  public let age: String?
  /// An ssh key's certificates: one from each authority, newest first. Nil if it has none.
  public let certificates: [CertificateInfo]?
  /// The newest certificate, as in a `-cert.pub` file.
  public let certificate: String?
  /// When the newest certificate ends, in seconds since 1970. Nil if it never does.
  public let certificateExpires: Int?
  /// When it was made or imported, in seconds since 1970. Nil for a key from before version 0.3.0.
  public let created: Int?

  package init(
    name: String, purpose: KeyPurpose, policy: Policy, reuse: Int, usable: Bool, jwk: [String: String],
    pem: String, ssh: String, age: String?, certificates: [CertificateInfo], created: Int?
  ) {
    self.created = created
    self.name = name
    self.purpose = purpose
    self.policy = policy
    self.reuse = reuse
    self.usable = usable
    self.jwk = jwk
    self.pem = pem
    self.ssh = ssh
    self.age = age
    self.certificates = certificates.isEmpty ? nil : certificates
    certificate = certificates.first?.line
    certificateExpires = certificates.first?.expires
  }
}

/// OpenSSH's certificate for an ssh key.
public struct CertificateInfo: Codable, Sendable {
  /// As in a `-cert.pub` file.
  public let line: String
  /// The fingerprint of the key that signed it, such as `SHA256:…`.
  public let authority: String
  /// When it ends, in seconds since 1970. Nil if it never does.
  public let expires: Int?

  package init(line: String, authority: String, expires: Int?) {
    self.line = line
    self.authority = authority
    self.expires = expires
  }
}

/// A secret, without its value.
public struct SecretInfo: Codable, Sendable {
  public let name: String
  public let policy: Policy
  /// For how many seconds one approval serves the login session that got it.
  public let reuse: Int
  /// False once a change of fingers has invalidated it.
  public let usable: Bool

  package init(name: String, policy: Policy, reuse: Int, usable: Bool) {
    self.name = name
    self.policy = policy
    self.reuse = reuse
    self.usable = usable
  }
}

/// Limits on what one user may keep.
public enum ItemLimits {
  /// The bytes in a name.
  public static let name: Int = 128
  /// The bytes in one secret, and in all of a user's together.
  public static let secret: Int = 1 << 20
  public static let allSecrets: Int = 256 << 20
  /// How many of each a user may have.
  public static let secrets: Int = 20_000
  public static let keys: Int = 256
  /// The longest reuse window, in seconds.
  public static let reuse: Int = 8 * 3600
  /// How many secrets one approval can release. Together they may be as large as one.
  public static let secretsAtOnce: Int = 256
  /// The bytes in a secret for a command's environment. Linux takes 128 KiB for a variable, with its name.
  package static let variable: Int = 127 << 10
  /// How many of age's stanzas one call can try.
  package static let stanzas: Int = 4096
}

package struct KeyAnswer: Codable, Sendable {
  package let key: KeyInfo

  package init(key: KeyInfo) {
    self.key = key
  }
}

package struct KeyList: Codable, Sendable {
  package let keys: [KeyInfo]

  package init(keys: [KeyInfo]) {
    self.keys = keys
  }
}

package struct Signed: Codable, Sendable {
  package let statement: String

  package init(statement: String) {
    self.statement = statement
  }
}

package struct SecretAnswer: Codable, Sendable {
  package let secret: SecretInfo

  package init(secret: SecretInfo) {
    self.secret = secret
  }
}

package struct SecretValue: Codable, Sendable {
  package let value: String

  package init(value: String) {
    self.value = value
  }
}

package struct SecretPage: Codable, Sendable {
  package let secrets: [SecretInfo]
  package let next: String?

  package init(secrets: [SecretInfo], next: String?) {
    self.secrets = secrets
    self.next = next
  }
}

package struct SecretValues: Codable, Sendable {
  package let values: [String]

  package init(values: [String]) { self.values = values }
}

package struct FileKeys: Codable, Sendable {
  package let fileKeys: [String?]

  package init(fileKeys: [String?]) { self.fileKeys = fileKeys }
}

extension Int {
  /// So many seconds, in the largest unit that fits them exactly: "90 seconds", "1 hour".
  package var asDuration: Phrase {
    if self > 0, isMultiple(of: 3600) { return Phrase(self / 3600, one: "{n} hour", other: "{n} hours") }
    if self > 0, isMultiple(of: 60) { return Phrase(self / 60, one: "{n} minute", other: "{n} minutes") }
    return Phrase(self, one: "{n} second", other: "{n} seconds")
  }
}
