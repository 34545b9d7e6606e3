/// Passkeys' ids, end to end. Each client may keep a site's whole list while it waits, and the passkeys
/// themselves would take over a megabyte.
package struct PasskeyIDs: RandomAccessCollection, Sendable {
  private let bytes: [UInt8]

  package init(of passkeys: [Passkey]) { bytes = passkeys.flatMap(\.id) }

  package var startIndex: Int { 0 }
  package var endIndex: Int { bytes.count / Passkey.idSize }

  package subscript(index: Int) -> [UInt8] {
    Array(bytes[(index * Passkey.idSize)...].prefix(Passkey.idSize))
  }
}
