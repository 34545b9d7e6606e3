import BiodAuthCore
import BiodProtocol
import BiodSSH

/// The certificates of ssh keys, each a record under its key's name.
struct Certificates {
  private static let kind = "key certificate"
  /// ssh takes a list of 256 KiB at most from an agent, and the keys and names need the rest.
  private static let totalLimit = 160 << 10

  let store: Store

  /// Nil if there is none, or it was tampered with.
  func certificate(of name: String, of owner: Owner) throws -> SSHCertificate? {
    try store.vault.record(of: owner, kind: Self.kind, name: name)?.content.flatMap {
      try? SSHCertificate(blob: $0)
    }
  }

  /// Call this in a transaction, which it may fail. Nil removes the certificate.
  func set(_ certificate: SSHCertificate?, of name: String, of owner: Owner) throws {
    guard let certificate else { return try store.vault.remove(for: owner, kind: Self.kind, name: name) }
    try store.vault.put(certificate.blob, for: owner, kind: Self.kind, name: name)
    guard try store.vault.total(of: owner, kind: Self.kind).bytes <= Self.totalLimit else {
      throw Refusal(
        .limitReached, "A user's certificates may be \(Self.totalLimit >> 10) KiB together. Remove one first."
      )
    }
  }
}
