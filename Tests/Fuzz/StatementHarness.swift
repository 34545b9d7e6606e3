import BiodBase64
import BiodPosix
import BiodSodium
import BiodStatements

/// Each input is a statement, a change to a good one, and claims under a good signature.
struct StatementHarness: Harness {
  private static let audience = "example.org"
  private static let now = Timestamp(milliseconds: 1_800_000_000_000)

  private let key = SigningKey()
  private let good: [UInt8]

  init() throws {
    let challenge = Challenge(audience: Self.audience, nonce: "n")
    good = Array(try Statement(answering: challenge, by: .finger, at: Self.now).signed(with: key).utf8)
  }

  func seeds() -> [[UInt8]] {
    let claims = #"{"aud":"example.org","nonce":"\u00e9","iat":1800000000,"exp":1800000120,"amr":["pin"]}"#
    return [good, Array(claims.utf8), [0, 0, 1]]
  }

  func test(_ input: [UInt8]) throws {
    try require((verify(input) != nil) == (input == good), "only the key makes a statement")
    var changed = good
    for (index, byte) in zip(changed.indices.reversed(), input) { changed[index] ^= byte }
    try require((verify(changed) != nil) == (changed == good), "a statement has one spelling")
    if let bytes = Base64.url.decode(input[...]) {
      try require(Array(Base64.url.encode(bytes).utf8) == input, "base64 has one spelling")
    }

    // The parser of claims lies behind the signature, where no change to a statement reaches it.
    let body = Array("e30.\(Base64.url.encode(input))".utf8)
    guard let statement = verify(body + ".\(Base64.url.encode(key.sign(body)))".utf8) else { return }
    try require(statement.aud.utf8.elementsEqual(Self.audience.utf8), "the audience is ours")
    try require(statement.iat <= Self.now.seconds + 60 && Self.now.seconds < statement.exp, "it is current")
    try require(statement.amr.count == 1, "it names one method")
    try require(verify(Array(statement.signed(with: key).utf8)) == statement, "it survives signing")
  }

  private func verify(_ bytes: [UInt8]) -> Statement? {
    try? Statement(
      verifying: String(decoding: bytes, as: UTF8.self), with: key.publicKey, audience: Self.audience,
      at: Self.now)
  }
}
