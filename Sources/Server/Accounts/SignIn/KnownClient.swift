import BiodBase64
import BiodSodium

/// A browser or an app that has signed in to an account before. It has tries of its own, at the password and at
/// asking for mail to a verified address, so that a stranger who uses up the email's does not shut the owner out.
///
/// It shows a mark that a sign-in gave it, or the id of one of the account's devices, which only the account's
/// sessions can learn. Neither lets anyone in. A mark ends with the password, the email and the master key.
struct KnownClient {
  /// What its attempts are counted under.
  let name: String

  /// Nil unless the requester is known to this account.
  init?(of account: Account?, _ records: Records) {
    guard let account else { return nil }
    let shown = Array((records.requester.knownClient ?? "").utf8)
    let nonce = String(decoding: shown.prefix { $0 != UInt8(ascii: ".") }, as: UTF8.self)
    let isMarked = secretsMatch(shown, Array(Self.mark(for: account, nonce: nonce, records).utf8))
    let device = account.devices.first { $0.id == records.requester.device }
    guard let id = device?.id ?? (isMarked ? nonce : nil) else { return nil }
    name = "\(account.id) \(account.credentials.epoch) \(account.credentials.unlocks ?? 0) \(id)"
  }

  static func mark(for account: Account, nonce: String = randomText(bytes: 12), _ records: Records) -> String
  {
    let digest = records.digest("known client", account.id, String(account.credentials.epoch), nonce)
    return "\(nonce).\(Base64.url.encode(digest))"
  }
}
