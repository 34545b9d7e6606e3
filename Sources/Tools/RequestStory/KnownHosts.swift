import BiodBase64
import BiodCrypto
import BiodPosix
import BiodSSH

/// The names under which the user, or the machine, has accepted servers' keys.
package struct KnownHosts {
  private let files: [String]
  private let settings: String

  package init(home: String) {
    (files, settings) = ([home + "/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"], home + "/.ssh/config")
  }

  /// A hashed name can only be recognised, so the words of ssh's command line and of its settings are tried. Of several
  /// names, one on the command line comes first.
  package func name(of key: SSHPublicKey, commandLine: [String]) -> String? {
    let encoded = Array(Base64.standard.encode(key.blob).utf8)
    let entries = Array(files.flatMap { Self.names(of: encoded, in: $0) }.prefix(64))
    guard !entries.isEmpty else { return nil }
    let plain = entries.filter { !$0.contains(where: "|*?!".contains) }.map(String.init)
    let hashed = entries.compactMap(Self.hash)
    let found = guesses(from: commandLine).first { name in
      plain.contains(name) || hashed.contains { hmacSHA1(Array(name.utf8), key: $0.salt) == $0.digest }
    }
    return (found ?? plain.first)?.filter { !"[]".contains($0) }
  }

  private static func names(of key: [UInt8], in path: String) -> [Substring] {
    var names: [Substring] = []
    for line in ((try? Files.read(path, limit: 16 << 20)) ?? []).split(separator: UInt8(ascii: "\n")) {
      // A line with a marker, such as @revoked, has another word where the key would be.
      let words = line.split(maxSplits: 3) { $0 <= UInt8(ascii: " ") }
      guard words.count > 2, words[2].elementsEqual(key), words[0].first != UInt8(ascii: "#") else {
        continue
      }
      names += String(decoding: words[0], as: UTF8.self).split(separator: ",")
    }
    return names
  }

  private func guesses(from commandLine: [String]) -> [String] {
    let named = ((try? Files.text(settings)) ?? "").lowercased().split(whereSeparator: \.isNewline).map {
      String($0).trimmed
    }
    .filter { $0.hasPrefix("hostname") || $0.hasPrefix("hostkeyalias") || $0.hasPrefix("port") }
    let words = (commandLine + named).flatMap {
      $0.lowercased().split { $0.isWhitespace || "@=/\"".contains($0) }
    }
    let parts = words.flatMap { [$0] + $0.split(separator: ":") }.map { String($0.trimmingPrefix("-p")) }
      .distinct.prefix(1000)
    let ports = parts.filter { UInt16($0) != nil }.prefix(8)
    return parts.flatMap { name in ports.map { "[\(name)]:\($0)" } + [name] }
  }

  /// It is written `|1|SALT|DIGEST`.
  private static func hash(_ entry: Substring) -> (salt: [UInt8], digest: [UInt8])? {
    let parts = entry.split(separator: "|").dropFirst().compactMap { Base64.standard.decode(String($0)) }
    return entry.hasPrefix("|1|") && parts.count == 2 ? (parts[0], parts[1]) : nil
  }
}
