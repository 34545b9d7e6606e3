import AuthCore
import BiodProtocol
import EventLoop
import Posix

/// The unencrypted prints that fprintd left behind, in USER/DRIVER/DEVICE/FINGER.
enum FprintdPrints {
  static let folder = "/var/lib/fprint"

  /// Those who have any, or only this one. A caller's word is compared with the folder's names, and never
  /// becomes a path.
  static func users(named name: String?) -> [String] {
    ((try? Files.list(folder)) ?? []).filter { user in
      (name.map { Name($0) == Name(user) } ?? true) && !files(of: user).isEmpty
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
  /// Of one user, or of all. Returns whose they were.
  func removeFprintdPrints(of name: String?, by caller: Caller, isAgreed: Bool) throws -> [String] {
    let users = FprintdPrints.users(named: name)
    guard !users.isEmpty else { return [] }
    guard isAgreed else {
      let missing = try users.flatMap { user in
        let enrolled = try credentials.of(Owner(named: user)).fingers.map(\.finger)
        return FprintdPrints.fingers(of: user).filter { !enrolled.contains($0) }.map {
          "\(user) \($0.rawValue)"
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
    return users
  }
}
