import BiodCBOR

/// A request's map, with CTAP's error for each way in which a field can be wrong. Unknown fields are ignored.
package struct Fields {
  private let entries: [CBOR: CBOR]

  package init(_ value: CBOR) throws {
    guard let entries = value.map else { throw CTAPError.unexpectedType }
    self.entries = entries
  }

  package init(encoded bytes: [UInt8]) throws {
    guard let value = bytes.isEmpty ? .map([:]) : CBOR(canonical: bytes) else { throw CTAPError.invalidCBOR }
    try self.init(value)
  }

  package subscript(key: CBOR) -> CBOR? { entries[key] }

  package func optional<Value>(_ key: CBOR, _ type: (CBOR) -> Value?) throws -> Value? {
    try entries[key].map {
      guard let value = type($0) else { throw CTAPError.unexpectedType }
      return value
    }
  }

  package func required<Value>(_ key: CBOR, _ type: (CBOR) -> Value?) throws -> Value {
    guard let value = try optional(key, type) else { throw CTAPError.missingParameter }
    return value
  }

  package func requiredFields(_ key: CBOR) throws -> Fields { try Fields(required(key) { $0 }) }

  /// Empty if it is missing.
  package func optionalFields(_ key: CBOR) throws -> Fields { try Fields(entries[key] ?? .map([:])) }

  /// From a list of descriptors or algorithms, the field `name` of each whose type is "public-key".
  package func publicKeyList<Value>(_ key: CBOR, of name: CBOR, _ type: (CBOR) -> Value?) throws -> [Value]? {
    try optional(key, \.array)?.compactMap {
      let entry = try Fields($0)
      let value = try entry.required(name, type)
      return try entry.required("type", \.text) == "public-key" ? value : nil
    }
  }
}
