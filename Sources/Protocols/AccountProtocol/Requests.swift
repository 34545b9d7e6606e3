import BiodBase64
import BiodSodium

// What clients send, besides a `Registration`. `openapi.json` says what each field means.

package struct DeviceProof: Codable, Sendable {
  package let device: String
  package let statement: String

  package init(device: String, statement: String) { (self.device, self.statement) = (device, statement) }
}

package struct PasswordSignIn: Codable, Sendable {
  package let email: String
  package let password: String
  package let secondStep: DeviceProof?
  package let knownClient: String?

  package init(email: String, password: String, secondStep: DeviceProof? = nil, knownClient: String? = nil) {
    (self.email, self.password, self.secondStep, self.knownClient) = (
      email, password, secondStep, knownClient
    )
  }
}

package struct PasswordChange: Codable, Sendable {
  package let current: String?
  package let password: String
  package let confirmation: String?
  package let keepDevice: String?

  package init(current: String?, password: String, confirmation: String? = nil, keepDevice: String? = nil) {
    (self.current, self.password, self.confirmation, self.keepDevice) = (
      current, password, confirmation, keepDevice
    )
  }
}

package struct PasswordReset: Codable, Sendable {
  package let token: String
  package let password: String
  package let confirmation: String?
  package let madeAccount: Bool?

  package init(token: String, password: String, confirmation: String? = nil, madeAccount: Bool? = nil) {
    (self.token, self.password, self.confirmation, self.madeAccount) = (
      token, password, confirmation, madeAccount
    )
  }
}

package struct LinkRequest: Codable, Sendable {
  package let email: String
  package let purpose: LinkPurpose
  package let knownClient: String?

  package init(email: String, purpose: LinkPurpose, knownClient: String?) {
    (self.email, self.purpose, self.knownClient) = (email, purpose, knownClient)
  }
}

package struct LinkSignIn: Codable, Sendable {
  package let token: String
  package let madeAccount: Bool?

  package init(token: String, madeAccount: Bool?) { (self.token, self.madeAccount) = (token, madeAccount) }
}

package struct ProviderCode: Codable, Sendable {
  package let code: String
  package let verifier: String
  package let madeAccount: Bool?

  package init(code: String, verifier: String, madeAccount: Bool?) {
    (self.code, self.verifier, self.madeAccount) = (code, verifier, madeAccount)
  }
}

package struct NewDevice: Codable, Sendable {
  package let name: String
  package let method: DeviceMethod
  package let jwk: [String: String]

  package init(name: String, method: DeviceMethod, jwk: [String: String]) {
    (self.name, self.method, self.jwk) = (name, method, jwk)
  }
}

package struct Refresh: Codable, Sendable {
  package let refreshToken: String
  package let activeMeanwhile: Bool?

  package init(refreshToken: String, activeMeanwhile: Bool?) {
    (self.refreshToken, self.activeMeanwhile) = (refreshToken, activeMeanwhile)
  }
}

package struct ScreenChange: Codable, Sendable {
  package let locked: Bool
  package let secondsAgo: Double

  package init(locked: Bool, secondsAgo: Double) { (self.locked, self.secondsAgo) = (locked, secondsAgo) }
}

/// Why a machine cannot offer the finger.
package enum FingerObstacle: String, Codable, Sendable {
  case noReader = "no-reader"
  case biodFailing = "biod-failing"
}

/// The header in which a client names the device that it is registered as. It labels, and proves nothing.
package let deviceHeader: String = "Biod-Device"

/// An answer to the offer of a quicker way to sign in.
public enum MethodChoice: String, CaseIterable, Codable, Sendable {
  case finger, passcode
  /// Password only, for now: the offer comes again.
  case notNow = "not-now"
  /// Password only, and never ask again.
  case never
}

/// What a mailed link does. The raw value is the link's path.
public enum LinkPurpose: String, CaseIterable, Codable, Sendable {
  case signIn = "link"
  case reset, verify
  /// Makes an account, where registration is not open.
  case join
  /// Undoes a change of email, from the address that the account had before.
  case undo

  package var lifetime: (seconds: Int64, inWords: String) {
    switch self {
    case .signIn: (15 * 60, "15 minutes")
    case .reset: (3600, "one hour")
    case .verify: (86400, "24 hours")
    case .join, .undo: (7 * 86400, "seven days")
    }
  }
}

/// RFC 7636's S256.
package func pkceChallenge(of verifier: String) -> String { Base64.url.encode(sha256(Array(verifier.utf8))) }
