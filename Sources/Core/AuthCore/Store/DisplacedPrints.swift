import BiodBase64
import BiodSodium

/// The prints that a store had on readers' chips when a restore set it aside. They log nobody in, but such a chip
/// may refuse the same finger for as long as it holds one.
package struct DisplacedPrints {
  private static let kind = "displaced print"

  private let store: Store

  package init(_ store: Store) { self.store = store }

  /// Call this in a transaction.
  package func add(_ print: [UInt8]) throws {
    try store.vault.put(print, for: .store, kind: Self.kind, name: name(of: print))
  }

  package func all() throws -> [[UInt8]] {
    try store.vault.records(of: .store, kind: Self.kind).compactMap(\.content)
  }

  package func remove(_ print: [UInt8]) throws {
    try store.durably { try store.vault.remove(for: .store, kind: Self.kind, name: name(of: print)) }
  }

  private func name(of print: [UInt8]) -> String { Base64.url.encode(sha256(print)) }
}
