/// A request that waits for its user. `org.biod.varlink` says what each field means.
package struct WaitingRequest: Codable, Equatable, Sendable {
  /// What the request would use or change.
  package struct Item: Codable, Equatable, Sendable {
    /// Text, so that a client can show a kind that is newer than itself.
    package let kind: String
    package let name: String

    package static func key(_ name: String) -> Item { Item(kind: "key", name: name) }

    package static func secret(_ name: String) -> Item { Item(kind: "secret", name: name) }

    package static func secrets(_ names: [String]) -> Item {
      Item(kind: names.count == 1 ? "secret" : "secrets", name: names.joined(separator: ", "))
    }
    package static func site(_ name: String) -> Item { Item(kind: "site", name: name) }
  }

  package enum Method: String, Codable, Sendable {
    case finger, passcode, password
  }

  package struct Program: Codable, Equatable, Sendable {
    package let name: String
    package let pid: Int32

    package init(name: String, pid: Int32) { (self.name, self.pid) = (name, pid) }
  }

  /// Whoever owns this on the session bus shows the requests that have no prompt of their own.
  package static let dialogBusName: String = "org.biod.Dialog"
  /// How many of a site's accounts are shown, newest first. A browser can still offer the others.
  package static let accountLimit: Int = 50

  package let id: Int
  package let program: String
  package let pid: Int32
  package let action: String
  package let sentence: Phrase
  package var ran: Program?
  package var ssh: SSHUse?
  package let item: Item?
  package let reason: String?
  package let ownPrompt: Bool
  package let approvable: Bool
  package var methods: [Method] = [.finger]
  package var accounts: [String]?
  package var chosen: Int?
  package var longestReuse: Int?
  package var reuse: Int?
  package var startedBy: [String] = []
  package var terminal: String?
  package var reader: RequestProgress?
  package var advice: RequestProgress?
  package var misses: Int = 0
  package var badScans: Int = 0
  package var obstacle: Phrase?
  package var fingerError: Refusal.Kind?

  package init(
    id: Int, program: String, pid: Int32, action: String, sentence: Phrase, item: Item?, reason: String?,
    ownPrompt: Bool,
    approvable: Bool
  ) {
    self.id = id
    self.program = program
    self.pid = pid
    self.action = action
    self.sentence = sentence
    self.item = item
    self.reason = reason
    self.ownPrompt = ownPrompt
    self.approvable = approvable
  }

  /// False for the moment that the reader takes to start.
  package var isStateKnown: Bool { reader != nil || obstacle != nil }

  /// Whether a touch would go to it now, or in a moment.
  package var hasReader: Bool { reader.map { [nil, .soon].contains($0.wait) } ?? false }
}

/// What the data that an ssh key is to sign says that it is. With neither a `namespace` nor a `user`, it is other data.
package struct SSHUse: Codable, Equatable, Sendable {
  /// A server's signature of the session that a login is for, in base64. The daemon has not checked it.
  package struct Binding: Codable, Equatable, Sendable {
    package let hostKey: String
    package let session: String
    package let signature: String

    package init(hostKey: String, session: String, signature: String) {
      (self.hostKey, self.session, self.signature) = (hostKey, session, signature)
    }
  }

  /// Of a file's signature, such as `git`.
  package var namespace: String?
  /// Who is to be logged in.
  package var user: String?
  package var binding: Binding?
  package var forwarded: Bool = false

  package init() {}

  package var reason: String {
    namespace.map { "sign for \($0)" } ?? user.map { "log in as \($0)" } ?? "sign other data"
  }
}

extension Phrase {
  /// Of a request's sentence: what follows "wants to", in English.
  package var action: String { String(description.trimmingPrefix("{who} wants to ")) }
}

package struct Pick: VarlinkMethod {
  package let user: String?
  package let id: Int?

  package init(user: String?, id: Int?) { (self.user, self.id) = (user, id) }
}

package struct RequestList: Codable, Sendable {
  package let requests: [WaitingRequest]
  package let revision: Int

  package init(requests: [WaitingRequest], revision: Int) {
    self.requests = requests
    self.revision = revision
  }
}
