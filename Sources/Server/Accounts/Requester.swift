import BiodAccountProtocol
import BiodPosix

/// Who is asking, as far as the web layer knows.
package struct Requester: Sendable {
  /// The operator's commands, and the server's own upkeep.
  package static let server: Requester = Requester(address: nil)

  let address: IPAddress?
  /// An access token, not yet checked.
  let token: String?
  /// A browser's session lives in a cookie, and is never refreshed.
  let isBrowser: Bool
  /// The device that the client says it is.
  package var device: String?
  /// What an earlier sign-in gave this client, not yet checked.
  package var knownClient: String?
  /// Of the app to which a mailed link should lead.
  package var linkScheme: LinkScheme?

  package init(address: IPAddress?, token: String? = nil, isBrowser: Bool = false) {
    (self.address, self.token, self.isBrowser) = (address, token, isBrowser)
  }

  func describe(_ detail: String) -> String {
    address.map { detail.isEmpty ? "from \($0)" : "\(detail), from \($0)" } ?? detail
  }
}
