import BiodAgeKeys
import BiodAgeStanzas
import BiodPosix
import BiodSecretFormats
import Testing

@Suite struct SecretFormatTests {
  @Test(arguments: [
    ("A=b c ", "b c"), ("A= # none", ""), ("A=#1", "#1"), ("\texport  A\t= 'x' # y\r\n", "x"), ("A==", "="),
    (#"A='\n$B'"#, #"\n$B"#), (#"A="\"\\\$\q\t""#, "\"\\$\\q\t"), ("A=\"#\r\n\"", "#\n"), ("A=it's", "it's"),
  ])
  func anEnvFilesValueIsAsPeopleMeanIt(line: String, value: String) throws {
    #expect(try EnvFile(Array(line.utf8), named: "").assignments.map(\.value) == [Array(value.utf8)])
  }

  @Test func anyNameSurvivesAsAReferenceAndAnyPartsAsASecretsName() throws {
    var random = Dice(seed: 1)
    let alphabet = Array("aZ0 #%\"'\\$=/é".utf8)
    func part() -> [UInt8] {
      (0..<Int.random(in: 0...8, using: &random)).compactMap { _ in alphabet.randomElement(using: &random) }
    }
    for _ in 1...2000 {
      let text = String(decoding: part(), as: UTF8.self)
      let file = try EnvFile(Array("A=1 # note\nB=2".utf8), named: "").replacingValues { _ in text }
      #expect(try EnvFile(file, named: "").assignments.map(\.secret) == [text, text])
      let name = SecretName(tool: "git", place: part(), user: part())
      #expect(SecretName(name.text, tool: "git") == name && SecretName(name.text, tool: "gpg") == nil)
    }
  }

  @Test func stanzasAndAssuansDataSurviveAtEveryLength() throws {
    for count in 0...700 {
      let bytes = (0..<count).map { UInt8(truncatingIfNeeded: $0 &* 37) }
      let stanza = Stanza("msg", ["a"], body: bytes)
      #expect(try Stanza(from: LineReader(stanza.bytes)) == stanza)
      let lines = AssuanLine.data(bytes).map { AssuanLine(bytes: $0.bytes) }
      #expect(
        lines.flatMap(\.argument) == bytes && lines.allSatisfy { $0.bytes.count < AssuanLine.sizeLimit })
    }
  }

  @Test func anIdentityWithAnyOneWrongLetterNamesNoKey() throws {
    let recipient = try #require(AgeKey(scalar: Array(1...32))).recipient
    #expect(
      AgeRecipient(identity: recipient.identity) == recipient && AgeRecipient(text: recipient.identity) == nil
    )
    for index in recipient.identity.utf8.indices {
      var spoiled = recipient.identity
      spoiled.replaceSubrange(index...index, with: spoiled[index] == "Q" ? "P" : "Q")
      #expect(AgeRecipient(identity: spoiled) == nil)
    }
  }
}
