import BiodCBOR
import BiodCTAP
import BiodCrypto
import BiodSodium
import Testing

private let versions: [PINProtocol] = [.one, .two]

private func bytes(_ value: UInt8, count: Int = 32) -> [UInt8] { [UInt8](repeating: value, count: count) }

struct PINProtocolTests {
  let agreement: KeyAgreement

  init() throws { agreement = try KeyAgreement() }

  /// RFC 4231, test case 2.
  @Test(arguments: versions)
  func aMACIsTakenOnlyAtItsProtocolsLengthAndForItsMessage(version: PINProtocol) throws {
    let (key, message) = (Array("Jefe".utf8), Array("what do ya want for nothing?".utf8))
    let whole: [UInt8] = [
      0x5b, 0xdc, 0xc1, 0x46, 0xbf, 0x60, 0x75, 0x4e, 0x6a, 0x04, 0x24, 0x26, 0x08, 0x95, 0x75, 0xc7,
      0x5a, 0x00, 0x3f, 0x08, 0x9d, 0x27, 0x39, 0x83, 0x9d, 0xec, 0x58, 0xb9, 0x64, 0xec, 0x38, 0x43,
    ]
    let half = Array(whole.prefix(16))
    let (right, wrong) = version == .one ? (half, whole) : (whole, half)
    try version.verify(right, of: message, key: key)
    #expect(throws: CTAPError.invalidToken) { try version.verify(wrong, of: message, key: key) }
    #expect(throws: CTAPError.invalidToken) { try version.verify([], of: message, key: key) }
    #expect(throws: CTAPError.invalidToken) { try version.verify(right, of: message + [0], key: key) }
  }

  @Test(arguments: versions)
  func aClientDecryptsItsTokenAndOnlyTheSecondProtocolVariesIt(version: PINProtocol) throws {
    let client = try PINClient(version, agreeingWith: agreement)
    let shared = try agreement.secret(with: Fields(client.coseKey), version)
    let (first, second) = (try shared.encrypt(bytes(1)), try shared.encrypt(bytes(1)))
    #expect(try client.decrypt(first) == bytes(1))
    #expect((first != second) == (version == .two))
  }

  @Test func aKeyThatIsOffTheCurveOrSplitWronglyIsRefused() throws {
    let point = try P256Key().point()
    for (x, y) in [(bytes(0), bytes(0)), (bytes(1), bytes(2)), (Array(point[..<31]), Array(point[31...]))] {
      let key = try Fields(.map([-2: .bytes(x), -3: .bytes(y)]))
      #expect(throws: CTAPError.invalidParameter) { try agreement.secret(with: key, .two) }
    }
  }

  @Test(arguments: versions)
  func eachOfTwoSaltsGetsItsOwnSecret(version: PINProtocol) throws {
    let client = try PINClient(version, agreeingWith: agreement)
    let salts = try Salts(Fields(.map(client.request(for: bytes(1) + bytes(2)))), agreement)
    let expected = hmacSHA256(bytes(1), key: bytes(3)) + hmacSHA256(bytes(2), key: bytes(3))
    #expect(try client.decrypt(salts.secrets(under: bytes(3)).bytes ?? []) == expected)
  }

  @Test(arguments: versions)
  func saltsThatWereAlteredOrAreOfAnotherSizeAreRefused(version: PINProtocol) throws {
    let client = try PINClient(version, agreeingWith: agreement)
    var altered = try client.request(for: bytes(1))
    altered[2] = try client.request(for: bytes(2))[2]
    #expect(throws: CTAPError.invalidToken) { try Salts(Fields(.map(altered)), agreement) }
    for count in [16, 48, 96] {
      let request = try Fields(.map(client.request(for: bytes(1, count: count))))
      #expect(throws: CTAPError.invalidParameter) { try Salts(request, agreement) }
    }
  }
}
