/// How the user will show that they are there.
public struct Proof: Codable, Sendable {
  /// Any of their fingers, with three tries. Where biod's dialog runs, the user may type the passcode or
  /// password there instead, if the policy allows it.
  public static let finger: Proof = Proof()

  /// A finger, and nothing that is typed into the dialog.
  public static let fingerOnly: Proof = Proof(fingerOnly: true)

  /// A finger, for an app that asks for it in a window of its own. The dialog stays away.
  public static let fingerAtOwnPrompt: Proof = Proof(ownPrompt: true)

  /// Their six-digit passcode.
  public static func passcode(_ digits: String) -> Proof { Proof(passcode: digits) }

  /// Their system password.
  public static func password(_ password: String) -> Proof { Proof(password: password) }

  package let passcode: String?
  package let password: String?
  /// For a finger: which one, and how many wrong ones to allow.
  package let finger: Finger?
  package let tries: Int?
  package let fingerOnly: Bool?
  package let ownPrompt: Bool?

  package init(
    passcode: String? = nil, password: String? = nil, finger: Finger? = nil, tries: Int? = nil,
    fingerOnly: Bool? = nil, ownPrompt: Bool? = nil
  ) {
    self.passcode = passcode
    self.password = password
    self.finger = finger
    self.tries = tries
    self.fingerOnly = fingerOnly
    self.ownPrompt = ownPrompt
  }

  package var isFinger: Bool { passcode == nil && password == nil }
}

/// Tells the passcode from the password, among the answers to one request.
package struct TypedAnswers: Sendable {
  private var lastPasscode: String?

  package init() {}

  /// Six digits are the passcode, if there is one, and anything else the password. The same six typed again have
  /// just been refused, so they are the password. Trying both at once would count each slip against both.
  package mutating func proof(_ answer: String, mayBePasscode: Bool) -> Proof {
    let digits = answer.split(whereSeparator: \.isWhitespace).joined(separator: " ")
    let isPasscode = mayBePasscode && Passcode.hasShape(digits) && digits != lastPasscode
    lastPasscode = isPasscode ? digits : nil
    return isPasscode ? .passcode(digits) : .password(answer)
  }
}
