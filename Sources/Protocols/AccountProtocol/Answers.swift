// What the server says. Times are RFC 3339, in UTC.

/// Whether signing in takes the password and the device together.
public enum TwoStep: String, CaseIterable, Codable, Sendable {
  case off
  /// The device alone is not enough, but the password alone is.
  case fallback
  /// Neither alone is enough, nor a mailed link or a provider. A password reset is the way back.
  case required
}

/// Who is signed in.
public struct User: Codable, Equatable, Sendable {
  public let id: String
  /// Nil for a guest, and where a provider gave none.
  public var email: String?
  public var name: String
  public var verified: Bool = false
  public var guest: Bool = false
  public var hasPassword: Bool = false
  public var twoStep: TwoStep = .off
  /// The ids of the providers that sign in to this account.
  public var providers: [String] = []
  /// When the account was made, and when it last signed in anywhere. Nil from a server that is too old to say.
  public var created: String?
  public var lastSignIn: String?

  public init(id: String, email: String?, name: String) {
    (self.id, self.email, self.name) = (id, email, name)
  }
}

/// What releases a device's key.
public enum DeviceMethod: String, CaseIterable, Codable, Sendable {
  /// Only a finger.
  case finger
  /// The passcode, and also a finger or the system password.
  case passcode
}

/// A machine that can sign in to an account.
public struct Device: Codable, Equatable, Sendable {
  public let id: String
  public let name: String
  public let method: DeviceMethod
  public let added: String

  package init(id: String, name: String, method: DeviceMethod, added: String) {
    (self.id, self.name, self.method, self.added) = (id, name, method, added)
  }
}

/// A passkey that signs in on the server's own pages.
public struct Passkey: Codable, Equatable, Sendable {
  public let id: String
  public let name: String
  public let added: String
  /// Nil until it has signed in.
  public package(set) var lastUsed: String?

  package init(id: String, name: String, added: String) {
    (self.id, self.name, self.added) = (id, name, added)
  }
}

/// What a client needs to know before anyone has signed in.
public struct ServerInfo: Codable, Sendable {
  public struct Provider: Codable, Sendable {
    public let id: String
    public let name: String

    package init(id: String, name: String) { (self.id, self.name) = (id, name) }
  }

  /// The operator's.
  public let name: String
  public let url: String
  public let passwordPolicy: PasswordPolicy
  public let providers: [Provider]
  /// Whether guests are allowed. Nil from a server that is too old to say.
  public let guests: Bool?

  package init(name: String, url: String, passwordPolicy: PasswordPolicy, providers: [Provider], guests: Bool)
  {
    self.guests = guests
    (self.name, self.url, self.passwordPolicy, self.providers) = (name, url, passwordPolicy, providers)
  }
}

/// A new session's tokens, or a live one's next.
package struct Grant: Codable, Sendable {
  package let accessToken: String
  package let refreshToken: String
  /// Passes the token check, and does nothing else. Nil if the server has none for this account.
  package let backendToken: String?
  /// From a sign-in. A client that shows it again has tries of its own, which no stranger can use up.
  package var knownClient: String?
  /// In seconds: how long the access token lasts, and the session without use.
  package let expiresIn: Int32
  package let idleLimit: Int32
  package var user: User

  package init(
    accessToken: String, refreshToken: String, backendToken: String?, expiresIn: Int32, idleLimit: Int32,
    user: User
  ) {
    (self.accessToken, self.refreshToken, self.backendToken) = (accessToken, refreshToken, backendToken)
    (self.expiresIn, self.idleLimit, self.user) = (expiresIn, idleLimit, user)
  }
}

/// One place where the account is signed in.
public struct SessionInfo: Codable, Sendable {
  public let id: String
  public let method: String
  public let device: String?
  public let browser: Bool
  public let started: String
  public let lastUsed: String
  public let current: Bool
  /// Only for a session that has gone idle: until then, its app can restore it with no sign-in.
  public let restorableUntil: String?

  package init(
    id: String, method: String, device: String?, browser: Bool, started: String, lastUsed: String,
    current: Bool, restorableUntil: String?
  ) {
    (self.id, self.method, self.device, self.browser) = (id, method, device, browser)
    (self.started, self.lastUsed, self.current) = (started, lastUsed, current)
    self.restorableUntil = restorableUntil
  }
}
