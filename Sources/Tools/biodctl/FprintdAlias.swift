import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

/// fprintd's four commands, which are links to biodctl. Lockers and scripts match words in their output,
/// so those words are kept.
enum FprintdAlias: String {
  case enroll = "fprintd-enroll"
  case verify = "fprintd-verify"
  case list = "fprintd-list"
  case delete = "fprintd-delete"

  func run(_ words: [String]) throws {
    let options = try Options(
      words, flags: ["help", "yes"], valued: ["finger"], short: ["help", "finger"])
    let run = Invocation(options)
    guard !options.has("help") else {
      return try run.print([
        "Usage: \(rawValue) \(self == .list ? "" : "[-f FINGER] ")[USER...]", "See biodctl --help.",
      ])
    }
    // Given no user, fprintd's own deletes nothing, so nobody who types that expects to lose their fingers.
    guard self != .delete || !options.operands.isEmpty else {
      throw Refusal(.notFound, "Name the user whose fingers are to go: fprintd-delete USER [-f FINGER]")
    }
    let finger = try options["finger"].flatMap { $0 == "any" ? nil : try run.finger(named: $0) }
    let users: [String?] =
      try options.operands.isEmpty
      ? [self == .enroll ? run.askingWhom(before: "enroll").user : nil] : options.operands
    for user in users {
      let status = try run.call(GetStatus(user: user))
      guard !status.readers.isEmpty else { throw Refusal(.notFound, "No devices available") }
      switch self {
      case .list: try run.print(listing(status))
      case .enroll:
        _ = try run.changingFingers(of: status) {
          try run.call(
            Enroll(user: user, password: $0, finger: finger ?? .rightIndex, reader: nil, invalidate: $1))
        }
        try run.print(["Enroll result: enroll-completed"])
      case .delete where status.fingers.isEmpty:
        try run.print(["No fingerprints to delete for \(status.user)"])
      case .delete:
        _ = try run.changingFingers(of: status) {
          try run.call(DeleteFinger(user: user, password: $0, finger: finger, invalidate: $1))
        }
        try run.print(["Fingerprints of user \(status.user) deleted"])
      case .verify:
        do {
          try run.call(Verify(user: user, proof: .touch(Proof.Touch(finger: finger, tries: 1)), reason: nil))
        } catch let
          refusal as Refusal
        {
          if refusal.kind == .wrongFinger { try run.print(["Verify result: verify-no-match (done)"]) }
          throw refusal
        }
        try run.print(["Verify result: verify-match (done)"])
      }
    }
  }

  private func listing(_ status: Status) -> [String] {
    ["found \(status.readers.count) devices"]
      + status.readers.flatMap { reader in
        guard !reader.fingers.isEmpty else {
          return ["User \(status.user) has no fingers enrolled for \(reader.name)."]
        }
        return ["Fingerprints for user \(status.user) on \(reader.name) (\(reader.scanType)):"]
          + reader.fingers.enumerated().map { " - #\($0): \($1.rawValue)" }
      }
  }
}
