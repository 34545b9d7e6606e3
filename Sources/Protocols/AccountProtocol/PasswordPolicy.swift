import BiodPosix

/// What a new password must have. The server also refuses one that is easy to guess.
public struct PasswordPolicy: Codable, Equatable, Sendable {
  /// One thing that a password must have.
  public struct Rule: Sendable {
    /// A few words for a checklist.
    public let label: String
    /// The sentence for a password that lacks it.
    public let complaint: String
    /// The rule as a JavaScript regular expression, for the `u` and `s` flags.
    public let pattern: String
    /// Whether a password has it.
    public let isMet: @Sendable (String) -> Bool
  }

  /// The most bytes that a password may have.
  public static let sizeLimit: Int = 1024

  /// The fewest characters.
  public var length: Int = 12
  /// Whether it needs a character that is neither a letter, a digit nor a space.
  public var symbol: Bool = true

  /// The default policy.
  public init() {}

  /// Every rule, in the order to show them.
  public var rules: [Rule] {
    func needing(
      _ what: String, _ pattern: String, _ test: @escaping @Sendable (Unicode.Scalar.Properties) -> Bool
    ) -> Rule {
      Rule(
        label: what.prefix(1).uppercased() + what.dropFirst(), complaint: "Password must contain \(what)",
        pattern: pattern, isMet: { $0.unicodeScalars.contains { test($0.properties) } })
    }
    let notSymbols: [Unicode.GeneralCategory] = [.decimalNumber, .nonspacingMark, .control]
    return [
      Rule(
        label: "At least \(length) characters", complaint: "Password must be at least \(length) characters",
        pattern: ".{\(length)}", isMet: { [length] in $0.unicodeScalars.count >= length }),
      needing("an upper-case letter", #"\p{Uppercase}"#) { $0.isUppercase },
      needing("a lower-case letter", #"\p{Lowercase}"#) { $0.isLowercase },
      needing("a digit", #"\p{Nd}"#) { $0.generalCategory == .decimalNumber },
      needing("a symbol", #"[^\p{Alphabetic}\p{White_Space}\p{Nd}\p{Mn}\p{Cc}]"#) {
        !$0.isAlphabetic && !$0.isWhitespace && !notSymbols.contains($0.generalCategory)
      },
    ].dropLast(symbol ? 0 : 1)
  }

  /// Everything that is wrong with a new password. A nil `confirmation` is one that was not asked for.
  public func faults(in password: String, confirmation: String?) -> [Problem.Fault] {
    guard password.utf8.count <= Self.sizeLimit else {
      return [.init(.password, "Password must be at most \(Self.sizeLimit) bytes")]
    }
    guard !password.hasLongRunOfMarks else {
      return [.init(.password, "Password must have at most \(String.markLimit) accents in a row")]
    }
    let isConfirmed =
      confirmation.map { $0.utf8.count <= 3 * Self.sizeLimit && !$0.hasLongRunOfMarks && $0 == password }
      ?? true
    return rules.filter { !$0.isMet(password) }.map { .init(.password, $0.complaint) }
      + (isConfirmed ? [] : [.init(.confirmation, "Passwords do not match")])
  }
}
