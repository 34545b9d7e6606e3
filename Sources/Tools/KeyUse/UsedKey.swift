import BiodBase64
import BiodKit
import BiodSSH
import BiodSodium

/// A key as ssh's and git's settings name it. It is known by its public half, so that it outlasts a renaming.
struct UsedKey: Equatable, Sendable {
  /// Its name when `line` was written.
  let name: String
  private let publicKey: SSHPublicKey

  /// Takes a line of `authorized_keys`.
  init?(line: String) {
    let words = line.trimmed.split(separator: " ", maxSplits: 2).map(String.init)
    guard words.count >= 2, let key = Base64.standard.decode(words[1]).flatMap(SSHPublicKey.init(blob:))
    else { return nil }
    (publicKey, name) = (key, words.dropFirst(2).first ?? "")
  }

  init?(_ key: KeyInfo) {
    guard key.purpose == .ssh else { return nil }
    self.init(line: key.ssh)
  }

  /// Takes a value of git's `user.signingkey`.
  init?(signingKey: String?) {
    guard let signingKey, signingKey.hasPrefix("key::") else { return nil }
    self.init(line: String(signingKey.trimmingPrefix("key::")))
  }

  /// The names of its files begin with this.
  var id: String { publicKey.ed25519?.thumbprint ?? Base64.url.encode(sha256(publicKey.blob)) }
  var publicHalf: String { publicKey.line }
  var line: String { publicHalf + " " + name }
  var signingKey: String { "key::" + line }
  var fingerprint: String { sshFingerprint(of: publicKey.blob) }

  static func == (one: UsedKey, other: UsedKey) -> Bool { one.publicKey == other.publicKey }
}
