import BiodCBOR
import BiodCTAP
import BiodPosix

/// Each input is the parameters of every CTAP command, and a stored passkey.
struct CBORHarness: Harness {
  func seeds() throws -> [[UInt8]] {
    let list = CBOR.array([.map(["alg": -7, "id": .bytes([1]), "type": "public-key"])])
    let salts = CBOR.map([
      1: try KeyAgreement().coseKey(), 2: .bytes(Array(0..<32)), 3: .bytes(Array(0..<16)),
    ])
    let registration = CBOR.map([
      1: .bytes([1]), 2: .map(["id": "example.org"]), 3: .map(["id": .bytes([1]), "name": "alice"]), 4: list,
      5: list, 6: .map(["credProtect": 2, "hmac-secret": true]), 7: .map(["rk": true]), 8: .bytes([1]), 9: 2,
    ])
    let signIn = CBOR.map([1: "example.org", 2: .bytes([1]), 3: list, 4: .map(["hmac-secret": salts])])
    return [registration.encoded, signIn.encoded]
  }

  func test(_ input: [UInt8]) throws {
    let value = CBOR(startOf: input[...])
    try require(
      CBOR(canonical: input) == (value?.encoded == input ? value : nil), "canonical is what the writer writes"
    )
    guard let fields = try? Fields(encoded: input) else { return }
    try require(input.isEmpty || CBOR(canonical: input + [0]) == nil, "nothing may follow a value")
    _ = try? Passkey(stored: input)
    _ = try? GetAssertion(fields).secretRequest.map { try Salts($0, KeyAgreement()) }
    guard let call = try? MakeCredential(fields) else { return }
    let passkey = Passkey(id: [1], for: call, publicKey: [2], created: 3)
    try require(Passkey(stored: passkey.stored) == passkey, "what is accepted is stored and read back whole")
    try require(passkey.stored.count < 1024, "a passkey is small, whatever its site sent")
  }
}

/// Each input is a run of reports to one device. A request that starts with an odd byte is set aside.
struct HIDHarness: Harness {
  func seeds() -> [[UInt8]] {
    let opening = HID.Message(.initialize, Array(0..<8), on: HID.broadcast).reports
    let crowd = (1...6).flatMap { opening + HID.Message(.cbor, [1], on: $0).reports }
    return [crowd]
      + [HID.Command.ping, .cbor, .cancel].map { opening + HID.Message($0, Array(0..<200), on: 1).reports }
  }

  func test(_ input: [UInt8]) throws {
    var channels = HIDChannels()
    var isAside: [UInt32: Bool] = [:]
    for start in stride(from: 0, to: input.count, by: HID.reportSize) {
      var actions = channels.take(Array(input[start...].prefix(HID.reportSize)))[...]
      while let action = actions.popFirst() {
        switch action {
        case .answer(let message):
          try require(message.body.count <= HID.sizeLimit, "an answer fits its reports")
          try require(message.reports.count.isMultiple(of: HID.reportSize), "reports are whole")
        case .run(let message):
          try require(!isAside.values.contains(false), "one request runs at a time")
          try require(isAside[message.channel] == nil, "a channel has one request")
          isAside[message.channel] = message.body[0] & 1 == 1
          if isAside[message.channel] == true { actions += channels.setAside(message.channel) }
        case .cancel(let channel), .drop(let channel):
          try require(isAside.removeValue(forKey: channel) != nil, "only an unanswered request is ended")
          channels.finish(channel)
        }
      }
      try require(isAside.values.count { $0 } <= 3, "few requests are set aside")
    }
  }
}
