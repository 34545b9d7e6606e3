/// Six digits that are not among a guesser's first tries.
package struct Passcode: Sendable {
  package let digits: String

  package init(_ text: String) throws(Refusal) {
    guard Self.hasShape(text) else {
      throw Refusal(.weakPasscode, Phrase("Passcode must be exactly six digits"))
    }
    let steps = Set(zip(text.utf8, text.utf8.dropFirst()).map { Int($1) - Int($0) })
    guard steps != [0] else { throw Refusal(.weakPasscode, Phrase("Passcode cannot be all the same digit")) }
    // On a keyboard's top row, 0 follows 9.
    guard !steps.isSubset(of: [1, -9]), !steps.isSubset(of: [-1, 9]) else {
      throw Refusal(.weakPasscode, Phrase("Passcode cannot be sequential digits"))
    }
    digits = text
  }

  package static func hasShape(_ text: String) -> Bool {
    text.utf8.count == 6 && text.utf8.allSatisfy { (UInt8(ascii: "0")...UInt8(ascii: "9")).contains($0) }
  }
}
