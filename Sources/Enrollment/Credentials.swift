import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodProtocol
import FoundationEssentials

/// One finger on one kind of reader.
package struct EnrolledFinger: Equatable, Sendable {
  package let finger: Finger
  /// A `Reader.identity`.
  package let reader: String
  /// Nil if its record was tampered with.
  package let print: Print?

  var recordName: String { "\(finger.rawValue)/\(reader)" }
}

/// All that a user has enrolled, as it stood when it was read.
package struct Credentials: Sendable {
  package static let kind: String = "credential"
  static let passcodeName = "passcode"
  package static let lockoutName: String = "lockout"

  /// In the order of `Finger`.
  package private(set) var fingers: [EnrolledFinger] = []
  package private(set) var hasPasscode: Bool = false
  package private(set) var lockout: Lockout = Lockout()
  /// The names of records that did not open. While there are any, only the password is taken.
  package private(set) var damaged: [String] = []
  package private(set) var passcodeHash: [UInt8]?
  /// Whoever has a credential has a lockout record, if only an empty one, so losing it lifts no lockout.
  let lacksLockout: Bool

  init(_ records: [Vault.Record]) throws {
    lacksLockout = !records.isEmpty && !records.contains { $0.name == Self.lockoutName }
    for record in records {
      if record.content == nil { damaged.append(record.name) }
      let parts = record.name.utf8.split(separator: UInt8(ascii: "/"), maxSplits: 1).compactMap { String($0) }
      if record.name == Self.passcodeName {
        hasPasscode = true
        passcodeHash = record.content
      } else if record.name == Self.lockoutName, let content = record.content, !content.isEmpty {
        lockout = try JSONDecoder().decode(Lockout.self, from: Data(content))
      } else if parts.count == 2, let finger = Finger(rawValue: parts[0]) {
        let print = record.content.map { Print($0, for: parts[1]) }
        fingers.append(EnrolledFinger(finger: finger, reader: parts[1], print: print))
      }
    }
    if lacksLockout { damaged.append(Self.lockoutName) }
    fingers.sort { $0.finger.number < $1.finger.number }
  }

  /// What the names of the records say, which anyone who can write to the database may have chosen.
  package static func enrolled(by owner: Owner, in store: SealedStore) throws -> (
    finger: Bool, passcode: Bool
  ) {
    let names = try store.names(of: owner, kind: kind)
    return (names.contains { $0 != passcodeName && $0 != lockoutName }, names.contains(passcodeName))
  }

  /// Those on one reader: all of them, or only `finger`.
  @Loop package func fingers(_ finger: Finger?, on reader: Reader) -> [EnrolledFinger] {
    fingers.filter { $0.reader == reader.identity && [nil, $0.finger].contains(finger) }
  }

  package var tamperRefusal: Refusal? {
    guard let name = damaged.first else { return nil }
    let remedy =
      if let entry = fingers.first(where: { $0.recordName == name }) {
        "biodctl delete \(entry.finger.rawValue)"
      } else {
        [Self.passcodeName: "biodctl passcode set", Self.lockoutName: "biodctl unlock"][name]
          ?? "biodctl forget, which also removes your keys and secrets"
      }
    return Refusal(
      .tampered,
      Phrase("A stored credential was altered, so only the password works.") + Phrase("Run: \(remedy)"))
  }
}
