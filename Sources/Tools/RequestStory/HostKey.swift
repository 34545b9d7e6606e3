import BiodBase64
import BiodCrypto
import BiodProtocol
import BiodSSH

extension SSHUse.Binding {
  /// The server's key, if that has signed the session. So a program cannot name one server and log in to another.
  package var provenHostKey: SSHPublicKey? {
    guard let key = Base64.standard.decode(hostKey).flatMap(SSHPublicKey.init(blob:)),
      let session = Base64.standard.decode(session),
      var reader = Base64.standard.decode(signature).map(SSHReader.init),
      let algorithm = reader.label(), let signature = reader.string()
    else { return nil }
    return (try? key.verifies(signature, of: session, by: algorithm)) == true ? key : nil
  }
}

extension SSHPublicKey {
  /// By RFC 8709, 8332 and 5656.
  fileprivate func verifies(_ signature: [UInt8], of message: [UInt8], by algorithm: String) throws -> Bool {
    func ecdsa(_ curve: StaticString, _ hash: KeyPair.Hash) throws {
      try KeyPair(curve: curve, point: fields[1]).verify(inDER(signature), of: message, hash: hash)
    }
    switch type {
    case .ed25519: return ed25519?.verifies(signature, of: message) == true
    case .rsa:
      let hash: KeyPair.Hash = algorithm == "rsa-sha2-256" ? .sha256 : .sha512
      try KeyPair(n: fields[1], e: fields[0]).verify(signature, of: message, hash: hash)
    case .p256: try ecdsa("P-256", .sha256)
    case .p384: try ecdsa("P-384", .sha384)
    case .p521: try ecdsa("P-521", .sha512)
    }
    return true
  }

  /// ECDSA's two integers have the same bytes in DER as in ssh.
  private func inDER(_ signature: [UInt8]) -> [UInt8] {
    var reader = SSHReader(signature)
    var numbers: [UInt8] = []
    for number in [reader.string() ?? [], reader.string() ?? []] {
      numbers += [2, UInt8(clamping: number.count)] + number
    }
    return [0x30] + (numbers.count < 128 ? [] : [0x81]) + [UInt8(clamping: numbers.count)] + numbers
  }
}
