/// What an entry of the audit log holds besides its text, so that it can be told in any language.
package enum AuditField: String, Sendable {
  /// What the person ran.
  case program
  /// It is there if the request came from another machine, through ssh.
  case forwarded
  /// RFC 8176's name for how the user was known, or `reused`.
  case method
  /// The finger, secrets, site or audience concerned, or a key's earlier name.
  case item
  /// The user's name at an ssh server. A passkey's is not kept, since listing those takes presence.
  case account
  /// The command that secrets were for.
  case command
  /// Of files or secrets.
  case count
}

/// One user's entries, newest first.
package struct History: Codable, Sendable {
  package struct Entry: Codable, Equatable, Sendable {
    /// In milliseconds since 1970.
    package let time: Int64
    package let type: String
    package let device: String
    package let detail: String?
    /// Empty in the entries of store formats 1 and 2.
    package let fields: [String: String]

    package init(time: Int64, type: String, device: String, detail: String?, fields: [String: String]) {
      (self.time, self.type, self.device, self.detail, self.fields) = (time, type, device, detail, fields)
    }

    package subscript(field: AuditField) -> String? { fields[field.rawValue] }
  }

  package let entries: [Entry]
  package let next: Int64?

  package init(entries: [Entry], next: Int64?) { (self.entries, self.next) = (entries, next) }
}
