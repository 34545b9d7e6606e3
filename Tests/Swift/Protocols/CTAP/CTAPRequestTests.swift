import BiodCBOR
import BiodCTAP
import BiodSodium
import Testing

private typealias Fault = (field: CBOR, value: CBOR?, status: CTAPError)

private let zeros: [UInt8] = [UInt8](repeating: 0, count: 32)

struct CTAPRequestTests {
  @Test func eachWrongRegistrationGetsItsStatus() {
    let faults: [Fault] = [
      (1, nil, .missingParameter), (2, nil, .missingParameter), (3, nil, .missingParameter),
      (4, nil, .missingParameter), (1, CBOR.text("text"), .unexpectedType),
      (2, CBOR.bool(true), .unexpectedType),
      (2, CBOR.map(["id": ""]), .invalidLength),
      (2, CBOR.map(["id": .text(String(repeating: "a", count: 256))]), .invalidLength),
      (2, CBOR.map(["id": "a", "icon": 1]), .unexpectedType),
      (3, CBOR.map(["id": .bytes([UInt8](repeating: 0, count: 65))]), .invalidLength),
      (4, CBOR.algorithms(-257), .unsupportedAlgorithm),
      (4, CBOR.array([.map(["alg": -7, "type": "other"])]), .unsupportedAlgorithm),
      (5, CBOR.array([.map(["type": "public-key"])]), .missingParameter),
      (7, CBOR.map(["up": false]), .invalidOption), (7, CBOR.map(["rk": 1]), .unexpectedType),
      (8, CBOR.bytes(zeros), .missingParameter), (9, CBOR.text("2"), .unexpectedType),
      (10, CBOR.integer(1), .invalidParameter),
    ]
    for (field, value, status) in faults {
      #expect(throws: status, "\(field): \(value as Any)") { try MakeCredential(changing: [field: value]) }
    }
  }

  @Test func eachWrongSignInGetsItsStatus() {
    let faults: [Fault] = [
      (1, nil, .missingParameter), (2, nil, .missingParameter), (1, CBOR.bytes([1]), .unexpectedType),
      (3, CBOR.array([1]), .unexpectedType), (5, CBOR.map(["rk": false]), .unsupportedOption),
      (6, CBOR.bytes(zeros), .missingParameter),
    ]
    for (field, value, status) in faults {
      #expect(throws: status, "\(field): \(value as Any)") { try GetAssertion(changing: [field: value]) }
    }
  }

  @Test func noSecretCanBeAskedForWithoutPresence() throws {
    let extensions: [CBOR: CBOR?] = [4: CBOR.map(["hmac-secret": .map([:])])]
    #expect(try GetAssertion(changing: extensions).secretRequest != nil)
    #expect(throws: CTAPError.unsupportedOption) {
      try GetAssertion(options: ["up": false], changing: extensions)
    }
  }

  @Test func theClientsFirstAlgorithmThatBiodHasIsChosen() throws {
    #expect(try MakeCredential(changing: [4: CBOR.algorithms(-257, -8, -7)]).algorithm == .edDSA)
    #expect(try MakeCredential(changing: [4: CBOR.algorithms(-7, -8)]).algorithm == .es256)
  }

  @Test func aDiscoverablePasskeyIsVerifiedUnasked() throws {
    #expect(try MakeCredential(isDiscoverable: true).wantsVerification)
    #expect(try !MakeCredential(isDiscoverable: false).wantsVerification)
  }

  @Test func onlyAnEmptyListAsksForDiscoverablePasskeys() throws {
    let ofAnotherType = CBOR.array([.map(["id": .bytes([1]), "type": "other"])])
    #expect(try GetAssertion(naming: []).allowed == nil)
    #expect(try GetAssertion(changing: [3: ofAnotherType]).allowed == [])
  }

  @Test func aTokensProofNeedsAKnownProtocolUnlessItIsEmpty() throws {
    #expect(try MakeCredential().proof == nil)
    #expect(try MakeCredential(changing: [8: CBOR.bytes([])]).proof?.mac == [])
    #expect(try MakeCredential(changing: [8: CBOR.bytes(zeros), 9: CBOR.integer(2)]).proof?.version == .two)
    #expect(throws: CTAPError.invalidParameter) {
      try MakeCredential(changing: [8: CBOR.bytes(zeros), 9: CBOR.integer(3)])
    }
  }

  @Test func aNameIsCutTo64BytesBetweenCharacters() throws {
    let user = CBOR.map(["id": .bytes([1]), "name": .text("a" + String(repeating: "é", count: 100))])
    #expect(try SiteAccount(Fields(user)).name == "a" + String(repeating: "é", count: 31))
  }

  @Test func onlyTheRegistrationsThatClientsMakeForATouchAreDummies() throws {
    #expect(try MakeCredential(at: ".dummy").isDummy && MakeCredential(at: "make.me.blink").isDummy)
    #expect(try MakeCredential(at: "localhost", changing: [1: CBOR.bytes(sha256([]))]).isDummy)
    #expect(try !MakeCredential(at: "localhost").isDummy)
    #expect(try !MakeCredential(changing: [1: CBOR.bytes(sha256([]))]).isDummy)
  }

  @Test func opensshsSearchForAKeyIsToldFromItsSigning() throws {
    for probe in [sha256(zeros), zeros, sha256([])] {
      #expect(try !GetAssertion(at: "ssh:", changing: [2: CBOR.bytes(probe)]).isSSHSigning)
    }
    #expect(try GetAssertion(at: "ssh:work").isSSHSigning && !GetAssertion().isSSHSigning)
  }

  @Test func aMissHasTheStatusAtWhichItsClientTriesTheNextKey() throws {
    #expect(try GetAssertion().miss == .invalidCredential)
    #expect(try GetAssertion(options: ["up": false]).miss == .noCredentials)
    for site in ["ssh:", "pam://laptop", "io.systemd.cryptsetup", "io.systemd.home"] {
      #expect(try GetAssertion(at: site).miss == .noCredentials)
    }
  }

  @Test func aPasskeyThatWasStoredWithoutTheBackupFlagNeverGainsIt() throws {
    let passkey = Passkey(id: zeros, for: try MakeCredential(), publicKey: zeros, created: 5)
    #expect(try Passkey(stored: passkey.stored) == passkey && passkey.isBackupEligible)
    let older = CBOR.map([
      1: .bytes(zeros), 2: passkey.site.cbor, 3: passkey.account.cbor(), 4: -8, 5: .bytes(zeros), 6: 1,
      7: true,
      8: 5,
    ])
    #expect(try !Passkey(stored: Passkey(stored: older.encoded).stored).isBackupEligible)
  }
}
