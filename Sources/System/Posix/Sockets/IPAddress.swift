import Glibc

/// An IPv4 or IPv6 address. IPv4 is held in its mapped form, so that each address has just one.
package struct IPAddress: Hashable, Sendable, CustomStringConvertible {
  private static let mappedPrefix: UInt128 = 0xffff

  package static let loopback: IPAddress = IPAddress(bytes: [127, 0, 0, 1])

  fileprivate let bits: UInt128

  fileprivate init(bits: UInt128) { self.bits = bits }

  init(bytes: some Collection<UInt8>) {
    bits = bytes.reduce(bytes.count == 4 ? Self.mappedPrefix : 0) { $0 << 8 | UInt128($1) }
  }

  package init?(_ text: String) {
    let isVersion6 = text.contains(":")
    var bytes = [UInt8](repeating: 0, count: isVersion6 ? 16 : 4)
    guard !text.utf8.contains(0), inet_pton(isVersion6 ? AF_INET6 : AF_INET, text, &bytes) == 1 else {
      return nil
    }
    self.init(bytes: bytes)
  }

  /// As a URL has it, with IPv6 in brackets. Nil for a name.
  package init?(host: String) {
    let isBracketed = host.hasPrefix("[") && host.hasSuffix("]") && host.contains(":")
    self.init(isBracketed ? String(host.dropFirst().dropLast()) : host)
  }

  fileprivate var isVersion4: Bool { bits >> 32 == Self.mappedPrefix }

  package var isLoopback: Bool { bits == 1 || bits >> 24 == Self.mappedPrefix << 8 | 127 }

  /// What one subscriber has: an IPv4 address, or a whole IPv6 /64.
  package var subscriber: IPAddress { isVersion4 ? self : IPAddress(bits: (bits >> 64) << 64) }

  package var description: String {
    let bytes = withUnsafeBytes(of: bits.bigEndian) { Array($0.suffix(isVersion4 ? 4 : 16)) }
    var text = [CChar](repeating: 0, count: Int(INET6_ADDRSTRLEN))
    inet_ntop(isVersion4 ? AF_INET : AF_INET6, bytes, &text, socklen_t(text.count))
    return String(buffer: text)
  }
}

/// One address, or a range of them such as `10.0.0.0/8`.
package struct IPNetwork: Sendable {
  private let address: IPAddress
  private let hostBits: Int

  package init?(_ text: String) {
    let parts = text.split(separator: "/", maxSplits: 1, omittingEmptySubsequences: false)
    let width = text.contains(":") ? 128 : 32
    guard let address = IPAddress(String(parts[0])), let prefix = parts.count == 1 ? width : Int(parts[1]),
      (0...width).contains(prefix)
    else { return nil }
    (self.address, hostBits) = (address, width - prefix)
  }

  package func contains(_ other: IPAddress) -> Bool { (address.bits ^ other.bits) >> hostBits == 0 }
}
