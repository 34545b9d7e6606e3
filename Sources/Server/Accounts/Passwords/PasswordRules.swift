import BiodAccountProtocol
import BiodTextFormats
import BiodZxcvbn

/// What a new password must be, and its hash.
package struct PasswordRules: Sendable {
  let policy: PasswordPolicy
  let serviceName: String
  let hasher: PasswordHasher

  func hashOfNew(_ password: String, confirmation: String?, of user: User) throws -> String {
    try requireAcceptable(password, confirmation: confirmation, of: user)
    return try hasher.hash(password)
  }

  package func requireAcceptable(_ password: String, confirmation: String? = nil, of user: User)
    throws(Problem)
  {
    try Problem.unless(noneOf: policy.faults(in: password.composedPassword, confirmation: confirmation))
    try requireUnguessable(password, knowing: [user.email ?? "", user.name])
  }

  /// `facts` are the user's email and name.
  func requireUnguessable(_ password: String, knowing facts: [String]) throws(Problem) {
    let words = (facts + [serviceName]).flatMap {
      [$0] + $0.split { !$0.isLetter && !$0.isNumber }.map(String.init)
    }
    // As it is hashed.
    let strength = PasswordStrength(
      of: password.compatiblyComposed, knownWords: words.filter { $0.count > 2 })
    guard strength.isGuessable else { return }
    let reason =
      switch strength.pattern {
      case .commonWord: "it is built on a common password, word or name"
      case .knownWord: "it is built on your name, your email or this service's name"
      case .repetition: "it repeats itself"
      case .sequence: "it is built on a sequence, such as abcd or 1234"
      case .keyboardRow: "it is built on keys that lie side by side"
      case .date: "it is built on a date"
      case nil: "it is too short"
      }
    let advice =
      "Password is too easy to guess: \(reason). Keep to the other rules, and try three or four unrelated words"
    try Problem.unless(noneOf: [.init(.password, advice)])
  }
}
