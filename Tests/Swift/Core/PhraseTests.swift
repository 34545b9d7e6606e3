import BiodReports
import FoundationEssentials
import Testing

@Suite struct PhraseTests {
  private func text(_ phrase: Phrase, as translation: String?, forTerminal: Bool = true) -> String {
    var reader = PhraseReader()
    reader.translate = { _, _ in translation.map { Array($0.utf8) } }
    reader.isForTerminal = forTerminal
    return String(decoding: reader.text(of: phrase.code), as: UTF8.self)
  }

  @Test func aTranslationMayReorderItsValues() {
    #expect(text(Phrase("\("a") before \(2)"), as: "{1} nach {0}") == "2 nach a")
  }

  @Test(arguments: ["{0} alone", "{0} {1} {2}", "{0} {1} {n}", "{0} {1", "%s %n", "{0} {1} {}", ""])
  func aTranslationWithOtherPlaceholdersIsNotUsed(translation: String) {
    #expect(text(Phrase("\("a") before \("b")"), as: translation) == "a before b")
  }

  @Test(arguments: [(0, "0 keys of x"), (1, "a key of x"), (21, "21 keys of x")])
  func englishHasTwoForms(count: Int, expected: String) {
    #expect(Phrase(count, one: "a key of \("x")", other: "{n} keys of \("x")").description == expected)
  }

  @Test func onlyATerminalGetsTheAdvice() {
    let phrase = Phrase("None.").advising("Run: biodctl enroll")
    #expect(phrase.description == "None. Run: biodctl enroll")
    #expect(text(phrase, as: "Keiner.", forTerminal: false) == "Keiner.")
    let either = Phrase("None.").orAtTerminal("none: biodctl enroll")
    #expect(either.description == "none: biodctl enroll")
    #expect(text(either, as: "Keiner.", forTerminal: false) == "Keiner.")
  }

  @Test func aValueStaysTextWhateverItHolds() {
    let value = "{1} \u{1}Password\u{4} {who}"
    #expect(text(Phrase("\(value), \("b")"), as: "{0}; {1}") == "{1} ?Password? {who}; b")
  }

  @Test func itIsEnglishInJSONUnlessTheCodeIsAskedFor() throws {
    let (phrase, encoder) = (Phrase("The key \("a")"), JSONEncoder())
    #expect(try encoder.encode([phrase]) == Data(#"["The key a"]"#.utf8))
    encoder.userInfo[try #require(Phrase.codesPhrases)] = true
    #expect(try JSONDecoder().decode([Phrase].self, from: encoder.encode([phrase])) == [phrase])
  }

  @Test func anyCodeAndAnyTranslationGiveTextWithNoMarkInIt() {
    var dice = Dice(seed: 32)
    let alphabet: [UInt8] = [1, 1, 2, 3, 3, 4, 5, 6] + "{}01nx".utf8
    for _ in 1...5000 {
      let code = (0..<dice.number(below: 60)).map { _ in alphabet[dice.number(below: alphabet.count)] }
      let translation = code.filter { $0 > 6 }.suffix(dice.number(below: 8))
      var reader = PhraseReader()
      reader.translate = { _, _ in Array(translation) }
      #expect(reader.text(of: code).allSatisfy { $0 > 6 })
    }
  }
}
