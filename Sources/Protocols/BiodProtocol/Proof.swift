/// How the user will show that they are there.
public enum Proof: Sendable {
  /// A finger. Use one of ``finger``, ``fingerOnly`` and ``fingerAtOwnPrompt``.
  case touch(Touch)
  /// Their six-digit passcode.
  case passcode(String)
  /// Their system password.
  case password(String)

  /// Any of their fingers, with three tries. Where biod's dialog runs, the user may type the passcode or
  /// password there instead, if the policy allows it.
  public static let finger: Proof = .touch(Touch())

  /// A finger, and nothing that is typed into the dialog.
  public static let fingerOnly: Proof = .touch(Touch(isOnlyMethod: true))

  /// A finger, for an app that asks for it in a window of its own. The dialog stays away.
  public static let fingerAtOwnPrompt: Proof = .touch(Touch(prompt: .own))

  /// Nobody is asked. Only an open reuse window answers.
  package static let unasked: Proof = .touch(Touch(prompt: .nobody))

  /// How a finger is asked for.
  public struct Touch: Sendable {
    package enum Prompt: Sendable {
      /// biod's own.
      case dialog
      case own
      /// The caller's own, where the person can pick the request with Enter. It has no deadline.
      case terminal
      case nobody
    }

    /// Nil is any.
    package let finger: Finger?
    /// How many wrong fingers end it.
    package let tries: Int
    package let isOnlyMethod: Bool
    package let prompt: Prompt
    /// Whether the person has just typed an answer to the same question.
    package let isPicked: Bool

    package init(
      finger: Finger? = nil, tries: Int = 3, isOnlyMethod: Bool = false, prompt: Prompt = .dialog,
      isPicked: Bool = false
    ) {
      (self.finger, self.tries, self.prompt, self.isPicked) = (finger, tries, prompt, isPicked)
      self.isOnlyMethod = isOnlyMethod || finger != nil
    }
  }

  package var touch: Touch? { if case .touch(let touch) = self { touch } else { nil } }
}

// Varlink has no enum with values, so there it is one object of optional fields.
extension Proof: Codable {
  private struct Fields: Codable {
    var passcode: String?
    var password: String?
    var finger: Finger?
    var tries: Int?
    var fingerOnly: Bool?
    var ownPrompt: Bool?
    var terminal: Bool?
    var picked: Bool?
    var unasked: Bool?
  }

  public init(from decoder: any Decoder) throws {
    let fields = try Fields(from: decoder)
    let touch = Touch(
      finger: fields.finger, tries: fields.tries ?? 3, isOnlyMethod: fields.fingerOnly == true,
      prompt: fields.unasked == true
        ? .nobody : fields.terminal == true ? .terminal : fields.ownPrompt == true ? .own : .dialog,
      isPicked: fields.picked == true)
    self = fields.password.map(Proof.password) ?? fields.passcode.map(Proof.passcode) ?? .touch(touch)
  }

  public func encode(to encoder: any Encoder) throws {
    let fields: Fields =
      switch self {
      case .passcode(let digits): Fields(passcode: digits)
      case .password(let password): Fields(password: password)
      case .touch(let touch):
        Fields(
          finger: touch.finger, tries: touch.tries, fingerOnly: touch.isOnlyMethod,
          ownPrompt: touch.prompt != .dialog,
          terminal: touch.prompt == .terminal, picked: touch.isPicked, unasked: touch.prompt == .nobody)
      }
    try fields.encode(to: encoder)
  }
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
