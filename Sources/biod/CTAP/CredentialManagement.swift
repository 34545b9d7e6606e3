import BiodCBOR
import BiodCTAP

// authenticatorCredentialManagement: CTAP 2.1, section 6.8.
extension Authenticator {
  private enum Subcommand: Int {
    case count = 1
    case firstSite, nextSite, firstPasskey, nextPasskey, delete, rename
  }

  func manage(_ fields: Fields, _ exchange: Exchange) async throws -> CBOR? {
    guard let subcommand = Subcommand(rawValue: try fields.required(1, \.integer)) else {
      throw CTAPError.invalidSubcommand
    }
    if subcommand == .nextSite || subcommand == .nextPasskey {
      guard case .list(let rest, subcommand.rawValue) = exchange.earlier, let entry = rest.first else {
        throw CTAPError.notAllowed
      }
      exchange.next = .list(rest.dropFirst(), subcommand: subcommand.rawValue)
      return entry
    }
    guard let proof = try TokenProof(fields, mac: 4, version: 3) else { throw CTAPError.tokenRequired }
    let grant = try grant(shownBy: proof, of: [UInt8(subcommand.rawValue)] + (fields[2]?.encoded ?? []))
    if subcommand == .delete || subcommand == .rename {
      let details = try fields.requiredFields(2)
      let account = subcommand == .rename ? try SiteAccount(details.requiredFields(3)) : nil
      try await service.management.changePasskey(
        details.requiredFields(2).required("id", \.bytes), to: account, with: grant, for: caller)
      return nil
    }
    let site = subcommand == .firstPasskey ? try fields.requiredFields(2).required(1, \.bytes) : nil
    let (found, room) = try await service.management.discoverablePasskeys(
      atSite: site, with: grant, for: caller)
    switch subcommand {
    case .firstSite:
      var seen: Set<[UInt8]> = []
      let sites = found.map(\.site).filter { seen.insert($0.hash).inserted }
      return try begin(sites.map { [3: $0.cbor, 4: .bytes($0.hash)] }, countAt: 5, then: .nextSite, exchange)
    case .firstPasskey:
      let entries: [[CBOR: CBOR]] = found.map {
        [6: $0.account.cbor(), 7: $0.descriptor, 8: $0.coseKey, 10: .integer($0.visibility.rawValue)]
      }
      return try begin(entries, countAt: 9, then: .nextPasskey, exchange)
    default: return .map([1: .integer(found.count), 2: .integer(room)])
    }
  }

  /// The first entry of a list, which also says how many there are.
  private func begin(
    _ entries: [[CBOR: CBOR]], countAt key: CBOR, then next: Subcommand, _ exchange: Exchange
  ) throws -> CBOR {
    guard var first = entries.first else { throw CTAPError.noCredentials }
    first[key] = .integer(entries.count)
    exchange.next = .list(entries.map(CBOR.map).dropFirst(), subcommand: next.rawValue)
    return .map(first)
  }
}
