import BiodBase64
import BiodTextFormats
import Testing

struct TextFormatTests {
  /// The first six are from RFC 4648.
  @Test(arguments: [
    (Base64.standard, "", ""), (.standard, "f", "Zg=="), (.standard, "fo", "Zm8="),
    (.standard, "foo", "Zm9v"),
    (.unpadded, "foob", "Zm9vYg"), (.url, "fooba", "Zm9vYmE"), (.standard, "~~~???", "fn5+Pz8/"),
    (.url, "~~~???", "fn5-Pz8_"),
  ])
  func base64GoesBothWays(form: Base64, plain: String, text: String) {
    #expect(form.encode(Array(plain.utf8)) == text)
    #expect(form.decode(text) == Array(plain.utf8))
  }

  @Test(arguments: [
    (Base64.standard, "Zg"), (.standard, "Zh=="), (.standard, "Zg==Zg=="), (.standard, "fn5-"),
    (.standard, "Zm9v\n"),
    (.standard, "===="), (.url, "Zg=="), (.url, "fn5+"), (.url, "Z"), (.url, "Zm\u{e9}"), (.unpadded, "Zh"),
  ])
  func base64HasOneSpellingForEachValue(form: Base64, text: String) { #expect(form.decode(text) == nil) }

  @Test func anyTextThatDecodesIsTheEncodingOfItsBytes() {
    var dice = Dice(seed: 11)
    for _ in 0..<5000 {
      let (form, text) = (dice.pick([Base64.standard, .url, .unpadded]), dice.word(of: "AQg9+/-_= ", 0...9))
      #expect([nil, text].contains(form.decode(text).map(form.encode)))
      let bytes = dice.bytes(upTo: 40)
      #expect(form.decode(form.encode(bytes)) == bytes)
    }
  }

  @Test(arguments: [
    ("a b", "a b"), ("a # why", "a"), ("pa#ss", "pa#ss"), (#""a # b" # why"#, "a # b"), ("' a '", " a "),
    (#""a", b # why"#, #""a", b"#), (#""""#, ""), (#""a" ; why"#, "a"), ("#a", "#a"),
  ])
  func aSettingsValueLosesItsQuotesAndItsComment(written: String, value: String) {
    let values = SettingsFile("name = \(written)\r\n").entries.map { _, entry in
      if case .setting(let setting) = entry { setting.value } else { "not a setting" }
    }
    #expect(values == [value])
  }
}
