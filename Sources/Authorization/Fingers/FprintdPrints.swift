import BiodPosix
import BiodProtocol

/// The unencrypted prints that fprintd left behind, in USER/DRIVER/DEVICE/FINGER. Drivers keep their firmware and
/// pairing keys beside the users' folders, and nothing that they can change counts as a user's.
enum FprintdPrints {
  static let folder = "/var/lib/fprint"

  /// Those who have any, or only this one. A caller's `name` is compared with the folder's names, and never
  /// becomes a path.
  static func users(named name: String?) -> [String] {
    ((try? Files.list(folder)) ?? []).filter { user in
      (name.map { Name($0) == Name(user) } ?? true) && Files.isFolder(user, keptByOwnerOf: folder)
        && !fingers(of: user).isEmpty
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
