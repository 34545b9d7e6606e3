import BiodAuthCore
import BiodBase64
import BiodFprint
import BiodPosix
import BiodProtocol

/// The unencrypted prints that fprintd left behind, in USER/DRIVER/DEVICE/FINGER. Drivers keep their firmware and
/// pairing keys in folders beside the users'.
enum FprintdPrints {
  static let folder = "/var/lib/fprint"

  /// Those who have any, or only this one. A caller's `name` is compared with the folder's names, and never
  /// becomes a path.
  static func users(named name: String?) -> [String] {
    ((try? Files.list(folder)) ?? []).filter { user in
      (name.map { Name($0) == Name(user) } ?? true) && !fingers(of: user).isEmpty
    }
  }

  static func fingers(of user: String) -> [Finger] {
    files(of: user).compactMap {
      $0.split(separator: "/").last.flatMap { Int($0, radix: 16) }.flatMap(Finger.init(number:))
    }
  }

  static func remove(of users: [String]) throws {
    for user in users { try Files.removeTree("\(folder)/\(user)") }
  }

  private static func files(of user: String) -> [String] {
    func entries(_ folder: String) -> [String] { ((try? Files.list(folder)) ?? []).map { "\(folder)/\($0)" } }
    return entries("\(folder)/\(user)").flatMap(entries).flatMap(entries)
  }
}

extension Authority {
  /// Takes over a print of fprintd's. It changes nothing if that finger is enrolled.
  package func importPrint(_ call: ImportPrint, for caller: Caller) async throws -> Imported {
    try caller.requirePrivilege()
    let (bytes, finger) = (Base64.standard.decode(call.print) ?? [], call.finger)
    let consent = try await consent(
      from: caller, password: nil, for: call.user, mayInvalidate: call.invalidate == true)
    let request = consent.request
    guard let print = Print(serialized: bytes) else { throw Refusal(.invalidInput, "It is damaged.") }
    guard request.owner.isNamed(print.user), print.fingerNumber == finger.number else {
      store.audit.note(.tampering, user: request.owner.name, detail: "import of a print made for another")
      throw Refusal(.tampered, "It was made for another user or finger than its place says.")
    }
    let enrolled = try credentials.of(request.owner).fingers
    guard !enrolled.contains(where: { $0.finger == finger && $0.reader == print.reader }) else {
      return Imported(isNew: false)
    }
    try add(print, as: finger, with: consent, detail: "imported, \(request.detail)")
    return Imported(isNew: true)
  }

  /// Of one user, or of all.
  package func removeFprintdPrints(_ call: RemoveFprintdPrints, for caller: Caller) async throws
    -> RemovedPrints
  {
    try caller.requirePrivilege()
    let users = FprintdPrints.users(named: call.user)
    guard !users.isEmpty else { return RemovedPrints(users: []) }
    guard call.invalidate == true else {
      let missing = try await onOwnThread { users.map(Owner.init(named:)) }.flatMap { owner in
        let enrolled = try credentials.of(owner).fingers.map(\.finger)
        return FprintdPrints.fingers(of: owner.name).filter { !enrolled.contains($0) }.map {
          "\(owner.name) \($0.rawValue)"
        }
      }
      throw Refusal(
        .wouldInvalidate,
        "This removes fprintd's prints of \(users.abridged) from \(FprintdPrints.folder). "
          + (missing.isEmpty
            ? "biod has all of those fingers." : "biod does not have these: \(missing.abridged)."))
    }
    try store.durably { try caller.record(.fprintdPrintsRemoved, in: store) }
    try FprintdPrints.remove(of: users)
    return RemovedPrints(users: users)
  }
}
