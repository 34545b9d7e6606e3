import BiodCBOR
import BiodSodium

/// A relying party: a website, or a program such as ssh.
package struct Site: Equatable, Sendable {
  /// A domain is at most 253 bytes.
  package static let idLimit: Int = 255

  package let id: String
  /// SHA-256 of the id, which is what is signed and compared.
  package let hash: [UInt8]
  private let name: String?

  package init(id: String, name: String? = nil) throws {
    guard (1...Self.idLimit).contains(id.utf8.count) else { throw CTAPError.invalidLength }
    (self.id, self.name, hash) = (id, name, sha256(Array(id.utf8)))
  }

  package init(_ fields: Fields) throws {
    _ = try fields.optional("icon", \.text)
    try self.init(id: fields.required("id", \.text), name: fields.name("name"))
  }

  /// Browsers register for these only to learn which key the person touches.
  package var isDummy: Bool { isChromiumsDummy || id == "make.me.blink" }

  package var isChromiumsDummy: Bool { id == ".dummy" }

  /// The sites of OpenSSH and pam_u2f have a colon, which no domain has.
  package var isWebsite: Bool {
    !id.utf8.contains(UInt8(ascii: ":")) && !["io.systemd.cryptsetup", "io.systemd.home"].contains(id)
  }

  package var cbor: CBOR { .fields(["id": .text(id), "name": name.map(CBOR.text)]) }
}

/// A user's account at a site.
package struct SiteAccount: Equatable, Sendable {
  package let id: [UInt8]
  package let name: String?
  package let displayName: String?

  package init(_ fields: Fields) throws {
    _ = try fields.optional("icon", \.text)
    (id, name, displayName) = try (
      fields.required("id", \.bytes), fields.name("name"), fields.name("displayName")
    )
    guard id.count <= 64 else { throw CTAPError.invalidLength }
  }

  /// For the person. It is the site's own text.
  package var label: String { [name, displayName].compactMap { $0 }.first { !$0.isEmpty } ?? "(no name)" }

  package func cbor(withNames: Bool = true) -> CBOR {
    guard withNames else { return .map(["id": .bytes(id)]) }
    return .fields(["id": .bytes(id), "name": name.map(CBOR.text), "displayName": displayName.map(CBOR.text)])
  }
}

/// COSE's numbers (RFC 9053).
package enum Algorithm: Int, CaseIterable, Sendable {
  case es256 = -7
  case edDSA = -8

  /// `publicKey` is x and y for ES256.
  package func coseKey(_ publicKey: [UInt8], number: Int? = nil) -> CBOR {
    let (x, y) = (CBOR.bytes(Array(publicKey.prefix(32))), CBOR.bytes(Array(publicKey.dropFirst(32))))
    let number = CBOR.integer(number ?? rawValue)
    return .map(self == .es256 ? [1: 2, 3: number, -1: 1, -2: x, -3: y] : [1: 1, 3: number, -1: 6, -2: x])
  }
}

/// Who may learn that a passkey exists, without verification: the extension credProtect.
package enum Visibility: Int, Sendable {
  case anyone = 1
  case givenItsID, nobody
}

extension Fields {
  /// CTAP lets a name be cut to 64 bytes, between characters.
  fileprivate func name(_ key: CBOR) throws -> String? {
    try optional(key, \.text).map { text in
      var size = 0
      return String(
        text.unicodeScalars.prefix {
          size += $0.utf8.count
          return size <= 64
        })
    }
  }
}
