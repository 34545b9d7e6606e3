import BiodPosix
import BiodReports

/// What git sends to a credential helper; see git-credential(1).
package struct GitCredential: Sendable {
  /// These are kept with the password, each on a line after it.
  private static let kept = ["password_expiry_utc", "oauth_refresh_token"]
  private static let (lineLimit, linesLimit) = (65535, 1024)

  private var fields: [String: [UInt8]] = [:]

  package init(from input: LineReader) throws(Refusal) {
    let known = ["protocol", "host", "path", "username", "password"] + Self.kept
    for _ in 1...Self.linesLimit {
      var line: [UInt8]
      do { line = try input.line(limit: Self.lineLimit) ?? [] } catch { break }
      if line.last == UInt8(ascii: "\r") { line.removeLast() }
      if line.isEmpty { return }
      guard let gap = line.firstIndex(of: UInt8(ascii: "=")), !line.contains(0) else { break }
      if let key = known.first(where: { $0.utf8.elementsEqual(line[..<gap]) }) {
        fields[key] = Array(line[(gap + 1)...])
      }
    }
    throw Refusal(
      .invalidInput, "The input must be up to \(Self.linesLimit) lines of key=value, each under 64 KiB.")
  }

  package var username: [UInt8]? { fields["username"] }
  package var password: [UInt8]? { fields["password"] }

  /// Nil if git has not said what the credential is for.
  package var name: SecretName? {
    // A host's name has no letter case. Neither part can pass for the one after it.
    let parts = ["protocol", "host"].map { key in
      (fields[key] ?? []).map { (0x41...0x5a).contains($0) ? $0 | 0x20 : $0 }.percentEscaped {
        $0 != UInt8(ascii: "/")
      }
    }
    let path = fields["path"].map { "/".utf8 + $0 } ?? []
    guard !parts[0].isEmpty, !parts[1].isEmpty || !path.isEmpty else { return nil }
    return SecretName(tool: "git", place: parts[0] + "://".utf8 + parts[1] + path, user: username ?? [])
  }

  /// What to store.
  package var value: [UInt8]? {
    password.map { $0 + Self.kept.flatMap { key in fields[key].map { "\n\(key)=".utf8 + $0 } ?? [] } }
  }

  /// What to tell git of a stored value. Whatever that holds, it cannot add a field of another kind.
  package static func answer(_ value: [UInt8], of user: [UInt8]) throws(Refusal) -> [UInt8] {
    let lines = value.split(separator: .newline, omittingEmptySubsequences: false).map {
      $0.last == UInt8(ascii: "\r") ? $0.dropLast() : $0
    }
    let others = lines.dropFirst().filter { line in kept.contains { line.starts(with: "\($0)=".utf8) } }
    let answer = ["username=".utf8 + user, "password=".utf8 + Array(lines[0])] + others.map(Array.init)
    guard !answer.joined().contains(where: "\0\r\n".utf8.contains) else {
      throw Refusal(.unsuitable, "The stored credential has a byte that git cannot take. Store it again.")
    }
    return answer.flatMap { $0 + [.newline] }
  }
}
