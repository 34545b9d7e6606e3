import BiodAccountProtocol
import BiodPAMFrames
import BiodPosix
import BiodProtocol
import Testing

struct InputTests {
  @Test(arguments: [
    ("123456", "Passcode cannot be sequential digits"), ("654321", "Passcode cannot be sequential digits"),
    ("234567", "Passcode cannot be sequential digits"), ("567890", "Passcode cannot be sequential digits"),
    ("000000", "Passcode cannot be all the same digit"), ("12345", "Passcode must be exactly six digits"),
    ("1357913", "Passcode must be exactly six digits"), ("١٢٤", "Passcode must be exactly six digits"),
  ])
  func aWeakPasscodeIsNamed(text: String, fault: String) {
    #expect(#expect(throws: Refusal.self) { try Passcode(text) }?.description == fault)
  }

  @Test(arguments: ["123457", "090909", "112233", "000001"]) func aNearMissIsAllowed(text: String) throws {
    #expect(try Passcode(text).digits == text)
  }

  @Test(arguments: ["a.example%DD@b.example", "https://a.example/%DD", "https://a.example/?%DD"])
  func aServersAddressHidesNothingBehindBytesThatAreNotText(typed: String) {
    #expect(throws: Problem.self) { try Origin(server: typed) }
  }

  @Test(arguments: ["", "/#["]) func aPortThatIsTooLargeIsNotTakenForNone(rest: String) {
    #expect(Origin(of: "https://a.example:99999999999999999999999" + rest) == nil)
  }

  @Test(arguments: ["right-index-finger", "right-index", " Right  Index ", "RIGHT_INDEX_FINGER"])
  func aFingerIsNamedAsPeopleTypeIt(text: String) { #expect(Finger(typed: text) == .rightIndex) }

  @Test(arguments: [
    ("2026-03-01T09:30:00.250Z", "2026-03-01T09:30:00.250Z", 0),
    ("2026-03-01t09:30:00z", "2026-03-01T09:30:00.000Z", 999),
    (" 2026-03-01 09:30+02:00", "2026-03-01T07:30:00.000Z", 59_999),
    ("2026-03-01Z", "2026-03-01T00:00:00.000Z", 86_399_999),
  ])
  func aDateCoversAllOfWhatItNames(text: String, start: String, length: Int64) throws {
    let span = try #require(Timestamp.span(text))
    #expect(span.lowerBound.universal == start)
    #expect(span.upperBound.milliseconds - span.lowerBound.milliseconds == length)
  }

  @Test(arguments: ["", "yesterday", "2026-02-30", "01/02/2026", "2026-03-01T25:00", "2026-03-01 junk"])
  func whatIsNotADateIsRefused(text: String) { #expect(Timestamp.span(text) == nil) }

  @Test func textCannotActOnATerminal() {
    #expect("caf\u{e9} \u{1b}[2J\u{9b}\r\n\u{202e}\u{2028}".printable == "caf\u{e9} ?[2J?????")
  }

  @Test func aQuestionSurvivesItsFrameAndNoPartOfOneIsTaken() {
    var dice = Dice(seed: 5)
    for _ in 0..<200 {
      let fields = (0..<3).map { _ in dice.bytes(upTo: 300).filter { $0 != 0 } }
      var question = Question(.passcode, user: fields[0], service: fields[1])
      question.secret = fields[2]
      question.tries = UInt8(dice.number(below: 256))
      question.seconds = UInt16(dice.number(below: 65536))
      question.facts = Question.Facts(rawValue: UInt8(dice.number(below: 256)))
      question.agentPID = UInt32(dice.number(below: 1 << 32))
      question.agentUID = UInt32(dice.number(below: 1 << 32))
      let bytes = question.frame.bytes
      #expect(Frame(startOf: bytes + dice.bytes(upTo: 9)).flatMap(Question.init) == question)
      #expect(Frame(startOf: Array(bytes.prefix(dice.number(below: bytes.count)))) == nil)
    }
  }
}

@Test func sixDigitsAreThePasscodeUnlessTheyHaveJustBeenRefused() {
  var answers = TypedAnswers()
  let proofs = ["271828", " 271828", "271828", "314159", "secret", "314159"].map {
    answers.proof($0, mayBePasscode: true)
  }
  #expect(proofs.map(\.typedPasscode) == ["271828", nil, "271828", "314159", nil, "314159"])
  #expect(proofs.map(\.typedPassword) == [nil, " 271828", nil, nil, "secret", nil])
  #expect(answers.proof("161803", mayBePasscode: false).typedPassword == "161803")
}

extension Proof {
  fileprivate var typedPasscode: String? { if case .passcode(let digits) = self { digits } else { nil } }
  fileprivate var typedPassword: String? { if case .password(let text) = self { text } else { nil } }
}
