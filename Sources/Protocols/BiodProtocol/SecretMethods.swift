// The methods of org.biod for secrets.

package struct SetSecret: VarlinkMethod {
  package let user: String?
  package let proof: Proof?
  package let name: String
  package let policy: Policy?
  package let reuse: Int?
  package let value: String

  package init(user: String?, proof: Proof?, name: String, policy: Policy?, reuse: Int? = nil, value: String)
  {
    (self.user, self.proof, self.name) = (user, proof, name)
    (self.policy, self.reuse, self.value) = (policy, reuse, value)
  }
}

package struct SetSecretReuse: VarlinkMethod {
  package let user: String?
  package let proof: Proof?
  package let names: [String]
  package let reuse: Int

  package init(user: String?, proof: Proof?, names: [String], reuse: Int) {
    (self.user, self.proof, self.names, self.reuse) = (user, proof, names, reuse)
  }
}

package struct GetSecret: VarlinkMethod {
  package typealias Answer = SecretValue
  package let user: String?
  package let proof: Proof?
  package let reason: String?
  package let name: String
  package let forProcess: Int32?

  package init(user: String?, proof: Proof?, reason: String?, name: String, forProcess: Int32? = nil) {
    (self.user, self.proof, self.reason) = (user, proof, reason)
    (self.name, self.forProcess) = (name, forProcess)
  }
}

package struct GetSecrets: VarlinkMethod {
  package typealias Answer = SecretValues
  package let user: String?
  package let proof: Proof?
  package let reason: String?
  package let names: [String]
  package let command: String?

  package init(user: String?, proof: Proof?, reason: String?, names: [String], command: String? = nil) {
    (self.user, self.proof, self.reason, self.names, self.command) = (user, proof, reason, names, command)
  }

  /// Past three secrets, it has their number in place of their names.
  package var sentence: Phrase {
    let (count, list) = (names.count, names.joined(separator: ", "))
    guard let command = command.map({ Phrase(quoting: $0.prefix(100)) }) else {
      return count > 3
        ? Phrase(count, one: "{who} wants to read {n} secret", other: "{who} wants to read {n} secrets")
        : Phrase(
          count, one: "{who} wants to read the secret \(list)",
          other: "{who} wants to read the secrets \(list)")
    }
    return count > 3
      ? Phrase(
        count, one: "{who} wants to run \(command) with {n} secret",
        other: "{who} wants to run \(command) with {n} secrets")
      : Phrase(
        count, one: "{who} wants to run \(command) with the secret \(list)",
        other: "{who} wants to run \(command) with the secrets \(list)")
  }
}

extension [String] {
  /// These names in a sentence, or past three their number.
  package var asSecrets: String {
    count > 3 ? "\(count) secrets" : "the secret\(count == 1 ? "" : "s") \(joined(separator: ", "))"
  }
}

package struct DescribeSecret: VarlinkMethod {
  package typealias Answer = SecretAnswer
  package let user: String?
  package let name: String

  package init(user: String?, name: String) { (self.user, self.name) = (user, name) }
}

package struct ListSecrets: VarlinkMethod {
  package typealias Answer = SecretPage
  package let user: String?
  package let prefix: String?
  package let after: String?

  package init(user: String?, prefix: String? = nil, after: String?) {
    (self.user, self.prefix, self.after) = (user, prefix, after)
  }
}

package struct DeleteSecret: VarlinkMethod {
  package let user: String?
  package let proof: Proof?
  package let name: String
  package let firstLine: String?

  package init(user: String?, proof: Proof?, name: String, firstLine: String? = nil) {
    (self.user, self.proof, self.name, self.firstLine) = (user, proof, name, firstLine)
  }
}
