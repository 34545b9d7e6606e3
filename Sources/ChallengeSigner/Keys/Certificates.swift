import BiodAuthCore
import BiodProtocol
import BiodSSH

/// The certificates of ssh keys, newest first. A key's are one record under its name: their blobs, joined.
struct Certificates {
  private static let kind = "key certificate"
  /// ssh takes a list of 256 KiB at most from an agent, and the keys and names need the rest.
  private static let totalLimit = 160 << 10

  let store: Store

  /// None if they were tampered with.
  func all(of name: String, of owner: Owner) throws -> [SSHCertificate] {
    let blobs = try store.vault.record(of: owner, kind: Self.kind, name: name)?.content
    return (try? SSHCertificate.list(blobs ?? [])) ?? []
  }

  /// Call this in a transaction, which it may fail.
  func set(_ certificates: [SSHCertificate], of name: String, of owner: Owner) throws {
    guard !certificates.isEmpty else {
      return try store.vault.remove(for: owner, kind: Self.kind, name: name)
    }
    try store.vault.put(certificates.flatMap(\.blob), for: owner, kind: Self.kind, name: name)
    guard try store.vault.total(of: owner, kind: Self.kind).bytes <= Self.totalLimit else {
      throw Refusal(
        .limitReached, "A user's certificates may be \(Self.totalLimit >> 10) KiB together. Remove one first."
      )
    }
  }
}
