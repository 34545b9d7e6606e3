/// The encoding of BIP 173, without its limit on length.
enum Bech32 {
  private static let alphabet = Array("qpzry9x8gf2tvdw0s3jn54khce6mua7l".utf8)
  private static let generator: [UInt32] = [0x3b6a_57b2, 0x2650_8e6d, 0x1ea1_19fa, 0x3d42_33dd, 0x2a14_62b3]

  /// `prefix` is in lower case, and so is the result.
  static func encode(_ bytes: [UInt8], prefix: String) -> String {
    let groups = regroup(bytes, from: 8, to: 5, padding: true)
    let head = prefix.utf8.map { $0 >> 5 } + [0] + prefix.utf8.map { $0 & 31 }
    let sum = checksum(of: head + groups + repeatElement(0, count: 6)) ^ 1
    let all = groups + (0..<6).map { UInt8(sum >> (25 - 5 * $0) & 31) }
    return prefix + "1" + String(decoding: all.map { alphabet[Int($0)] }, as: UTF8.self)
  }

  /// It takes either letter case, and only what `encode` would give.
  static func decode(_ text: String, prefix: String) -> [UInt8]? {
    guard text.utf8.allSatisfy({ $0 < 0x80 }) else { return nil }
    let lower = text.lowercased()
    let groups = lower.utf8.dropFirst(prefix.utf8.count + 1).dropLast(6).map {
      UInt8(alphabet.firstIndex(of: $0) ?? 0)
    }
    let bytes = regroup(groups, from: 5, to: 8, padding: false)
    return encode(bytes, prefix: prefix) == lower ? bytes : nil
  }

  private static func checksum(of groups: [UInt8]) -> UInt32 {
    groups.reduce(1) { sum, group in
      generator.enumerated().reduce((sum & 0x1ff_ffff) << 5 ^ UInt32(group)) {
        sum >> (25 + $1.offset) & 1 == 1 ? $0 ^ $1.element : $0
      }
    }
  }

  private static func regroup(_ values: [UInt8], from: Int, to: Int, padding: Bool) -> [UInt8] {
    var (groups, held, bits) = ([UInt8](), 0, 0)
    for value in values {
      (held, bits) = ((held << from | Int(value)) & 0xffff, bits + from)
      while bits >= to {
        bits -= to
        groups.append(UInt8(held >> bits & (1 << to - 1)))
      }
    }
    return groups + (padding && bits > 0 ? [UInt8(held << (to - bits) & (1 << to - 1))] : [])
  }
}
