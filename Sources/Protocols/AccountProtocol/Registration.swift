import BiodPosix

/// What a person types to make an account, or to turn a guest's into a full one.
public struct Registration: Codable, Sendable {
  /// The most bytes in the name of a person or a machine.
  public static let nameLimit: Int = 200

  public var email: String
  public var name: String
  /// Nil for an account that signs in by device key and mailed link alone.
  public var password: String?
  /// Nil where the password was not typed twice.
  public var confirmation: String?
  /// Of a link to join, where registration is not open. `email` may then be empty.
  package var token: String?

  public init(email: String, name: String, password: String?, confirmation: String? = nil) {
    (self.email, self.name, self.password, self.confirmation) = (email, name, password, confirmation)
  }

  /// Everything that is wrong with it, so that a form can say so before asking the server.
  public func faults(under policy: PasswordPolicy) -> [Problem.Fault] {
    (EmailAddress(new: email) == nil ? [.init(.email, EmailAddress.advice)] : []) + Self.faults(inName: name)
      + (password.map { policy.faults(in: $0, confirmation: confirmation) } ?? [])
  }

  package static func faults(inName name: String) -> [Problem.Fault] {
    guard name.utf8.count <= nameLimit else {
      return [.init(.name, "Name must be at most \(nameLimit) bytes")]
    }
    guard !name.trimmed.isEmpty else { return [.init(.name, "Please enter a name")] }
    // Joiners are part of Persian and Indic spelling; other invisible characters only disguise.
    let visible = String(name.trimmed.unicodeScalars.filter { !$0.properties.isJoinControl })
    return visible.printable == visible ? [] : [.init(.name, "Name must be one line of visible text")]
  }
}
