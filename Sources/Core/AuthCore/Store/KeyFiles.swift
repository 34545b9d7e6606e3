import BiodPosix

/// The master key's files in a state folder.
///
/// A key file is replaced only by one that is known to open the store. A rotation writes `next`, puts the
/// store under it in one transaction, and promotes the file; wherever it stops, one of the two is the key.
package struct KeyFiles: Sendable {
  package enum Slot: String, CaseIterable, Sendable {
    case current = "master.key"
    case next = "master.key.next"
  }

  private let folder: String

  package init(folder: String) { self.folder = folder }

  package func path(_ slot: Slot) -> String { "\(folder)/\(slot.rawValue)" }

  package func has(_ slot: Slot) -> Bool { Files.exists(path(slot)) }

  package func read(_ slot: Slot) throws -> [UInt8] { try Files.readSecret(path(slot), limit: 16 << 10) }

  package func write(_ bytes: [UInt8], to slot: Slot) throws {
    try Files.writeDurably(bytes, named: slot.rawValue, in: folder)
  }

  package func promoteNext() throws {
    try Files.renameDurably(Slot.next.rawValue, to: Slot.current.rawValue, in: folder)
  }

  package func discardNext() { Files.remove(path(.next)) }

  /// Removes what a kill during `write` has left, which may be a bare key.
  package func discardDrafts() { for slot in Slot.allCases { Files.remove(path(slot) + ".new") } }
}
