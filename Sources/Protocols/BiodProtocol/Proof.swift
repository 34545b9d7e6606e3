/// How the user will show that they are there.
public struct Proof: Codable, Sendable {
  /// Any of their fingers, with three tries.
  public static let finger: Proof = Proof()

  /// Their six-digit passcode.
  public static func passcode(_ digits: String) -> Proof { Proof(passcode: digits) }

  /// Their system password.
  public static func password(_ password: String) -> Proof { Proof(password: password) }

  package let passcode: String?
  package let password: String?
  /// For a finger: which one, and how many wrong ones to allow.
  package let finger: Finger?
  package let tries: Int?

  package init(passcode: String? = nil, password: String? = nil, finger: Finger? = nil, tries: Int? = nil) {
    self.passcode = passcode
    self.password = password
    self.finger = finger
    self.tries = tries
  }

  package var isFinger: Bool { passcode == nil && password == nil }
}
