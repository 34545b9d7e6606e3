import BiodPosix

/// The backend that a JWT is for. Libraries compare it byte for byte, so it keeps the spelling that it was given.
package struct Audience: Hashable, Sendable {
  private static let sizeLimit = 256

  package let url: String

  package init(_ typed: String) throws(Problem) {
    url = typed.utf8.count <= 2 * Self.sizeLimit ? typed.trimmed : ""
    let isPrintable = url.utf8.count <= Self.sizeLimit && url.utf8.allSatisfy { (0x21..<0x7f).contains($0) }
    let parts = isPrintable ? url.split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false) : []
    guard parts.count == 2, parts[0].first?.isLetter == true,
      parts[0].allSatisfy({ $0.isLetter || $0.isNumber || "+-.".contains($0) }),
      parts[1].contains(where: { $0 != "/" })
    else {
      let detail =
        "audience must be a URL such as https://api.example.org, in ASCII, of \(Self.sizeLimit) characters at most."
      throw Problem(.invalidFields, detail, faults: [Problem.Fault(.audience, detail)])
    }
  }
}

/// A JWT for one audience.
package struct AudienceToken: Codable, Sendable {
  package let token: String
  /// In seconds.
  package let expiresIn: Int32

  package init(token: String, expiresIn: Int32) { (self.token, self.expiresIn) = (token, expiresIn) }
}
