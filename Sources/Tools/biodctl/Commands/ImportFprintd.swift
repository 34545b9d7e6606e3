import BiodBase64
import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  private struct Report: Encodable {
    var imported: [String] = []
    var present: [String] = []
    var damaged: [String] = []
    /// Users who would have lost a key or a secret.
    var declined: [String] = []
  }

  /// As much as fits in one call, in base64. Some forks of libfprint keep a megabyte of features for a finger.
  private static let largestPrint = 1400 << 10

  static let importFprintd = Command(
    name: "import-fprintd", syntax: "[DIR] [--yes]", summary: "Bring over the fingers enrolled with fprintd",
    details: """
      DIR is /var/lib/fprint by default. Its files are left as they are, and it is safe to run this again. They
      are not encrypted; biodctl remove-fprintd-prints removes them.
      """,
    examples: ["sudo biodctl import-fprintd"], operands: 0...1, flags: ["yes"]
  ) { run in
    guard try !run.call(GetStatus(user: nil)).changesNeedPassword else {
      throw Refusal(.permissionDenied, "Only root can import prints. Use sudo.")
    }
    let root = run.options.operands.first ?? "/var/lib/fprint"
    guard let users = try? Files.rawNames(in: root) else {
      throw Refusal(
        .notFound, "\(root) is not a folder that can be read. Name the one that fprintd kept its prints in.")
    }
    func entries(_ folder: String) -> [String] { ((try? Files.list(folder)) ?? []).map { "\(folder)/\($0)" } }
    var report = Report()
    for name in users.sorted(by: { $0.lexicographicallyPrecedes($1) }) {
      guard run.user?.utf8.elementsEqual(name) ?? true else { continue }
      guard let user = String(validating: name, as: UTF8.self) else {
        let path = "\(root)/\(String(decoding: name, as: UTF8.self))"
        report.damaged.append(path)
        say("Skipped \(path): the name is not UTF-8. Rename the user with usermod -l.")
        continue
      }
      // The drivers keep their own folders here, and could put prints in those.
      guard Files.isFolder(user, keptByOwnerOf: root) else { continue }
      // fprintd keeps USER/DRIVER/DEVICE/FINGER, with the finger's number in hexadecimal.
      for path in entries("\(root)/\(user)").flatMap(entries).flatMap(entries) {
        guard let name = path.split(separator: "/").last,
          let finger = Int(name, radix: 16).flatMap(Finger.init(number:))
        else { continue }
        do {
          let print = Base64.standard.encode(try Files.read(path, limit: largestPrint))
          let isNew = try run.invalidating {
            try run.call(ImportPrint(user: user, finger: finger, print: print, invalidate: $0))
          }.isNew
          let name = "\(user) \(finger.rawValue)"
          if isNew { report.imported.append(name) } else { report.present.append(name) }
        } catch let refusal as Refusal where refusal.kind == .permissionDenied {
          report.declined.append(user)
          say("Skipped \(user): \(refusal)")
          break
        } catch  where (error as? Refusal)?.kind != .unavailable {
          report.damaged.append(path)
          say("Skipped \(path): \(error)")
        }
      }
    }
    let total =
      "\(report.imported.count) imported, \(report.present.count) already here, \(report.damaged.count) damaged."
    try run.finish(report, report.imported.map { "Imported \($0)" } + [total])
    guard report.declined.isEmpty else {
      throw Refusal(.permissionDenied, "To import for the skipped users too, run this again with --yes.")
    }
    guard report.damaged.isEmpty else {
      throw Refusal(.tampered, "Enrol the skipped fingers again with biodctl enroll.")
    }
  }

  static let removeFprintdPrints = Command(
    name: "remove-fprintd-prints", syntax: "[--yes]",
    summary: "Remove the unencrypted prints that fprintd left behind",
    details: """
      They are in /var/lib/fprint. It names any that biod does not have, and asks first, unless you say --yes.
      Going back to fprintd then takes enrolling again. A reader's chip is not touched.
      """,
    examples: ["sudo biodctl remove-fprintd-prints"], flags: ["yes"]
  ) { run in
    let removed = try run.invalidating { try run.call(RemoveFprintdPrints(user: run.user, invalidate: $0)) }
    try run.finish(
      removed,
      [
        removed.users.isEmpty
          ? "fprintd left no prints." : "Removed fprintd's prints of \(removed.users.abridged)."
      ])
  }
}
