import BiodPosix

/// The program that a person ran, found by going up from a process that only helps it.
struct Origin {
  private static let helpers = [
    "biod-helper", "age-plugin-biod", "docker-credential-biod", "git-credential-biod", "pinentry-biod",
  ]
  /// People run these themselves, and also through the programs that are listed for them.
  private static let frontEnds = [
    "age": ["passage", "gopass"], "rage": ["passage"], "gpg": ["pass", "gopass", "git", "sops"],
    "gpg2": ["pass", "gopass", "git", "sops"],
  ]

  let pid: Int32
  let program: String
}

extension Origin {
  init(of pid: Int32, running program: String, mayBeHelper: Bool) {
    self.init(pid: pid, program: program)
    // Where the kernel withholds the file's name, it gives the first 15 bytes.
    let isHelper = Self.helpers.contains { $0 == program || $0.prefix(15) == program }
    if mayBeHelper, isHelper, let starter = OtherProcess.starter(of: pid) {
      self.init(pid: starter.pid, program: starter.program)
    }
    if mayBeHelper, let fronts = Self.frontEnds[self.program],
      let starter = OtherProcess.starter(of: self.pid),
      fronts.contains(starter.program)
    {
      self.init(pid: starter.pid, program: starter.program)
    }
  }
}
