import BiodCZxcvbn
import Glibc

/// How hard a password is to guess, by libzxcvbn's lists of common passwords, words, names and patterns.
package struct PasswordStrength {
  package enum Pattern {
    case commonWord, knownWord, repetition, sequence, keyboardRow, date
  }

  /// The logarithm to base 2 of the guesses that it takes.
  package let bits: Double
  /// What the longest part that follows a pattern is.
  package let pattern: Pattern?

  /// With fewer than a thousand million guesses. "Password1234!" takes about a hundred.
  package var isGuessable: Bool { bits < 30 }

  /// `knownWords` are those that a guesser knows of this person.
  package init(of password: String, knownWords: [String]) {
    let words = knownWords.filter { !$0.isEmpty }.map { strdup($0) }
    defer { for word in words { free(word) } }
    var list = words.map { UnsafePointer($0) } + [nil]
    var first: UnsafeMutablePointer<ZxcMatch_t>?
    // The library would stop at a NUL, and takes whatever follows the first 100 bytes for random.
    let start = password.utf8.filter { $0 != 0 }.prefix(100)
    bits = ZxcvbnMatch(start.map(CChar.init(bitPattern:)) + [0], &list, &first)
    defer { ZxcvbnFreeInfo(first) }
    let parts = first.map { Array(sequence(first: $0.pointee) { $0.Next?.pointee }) } ?? []
    pattern = parts.sorted { $0.Length > $1.Length }.lazy.compactMap { Self.pattern($0.`Type`) }.first
  }

  private static func pattern(_ type: ZxcTypeMatch_t) -> Pattern? {
    switch type {
    case DICTIONARY_MATCH, DICT_LEET_MATCH: .commonWord
    case USER_MATCH, USER_LEET_MATCH: .knownWord
    case SEQUENCE_MATCH: .sequence
    case SPATIAL_MATCH: .keyboardRow
    case DATE_MATCH, YEAR_MATCH: .date
    default: type == REPEATS_MATCH || type.rawValue >= MULTIPLE_MATCH.rawValue ? .repetition : nil
    }
  }
}
