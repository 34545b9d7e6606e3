import BiodAccountProtocol
import BiodTextFormats
import BiodZxcvbn

extension Accounts {
  /// `facts` are the user's email and name.
  func requireUnguessable(_ password: String, knowing facts: [String]) throws(Problem) {
    let words = (facts + [policy.name]).flatMap {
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
