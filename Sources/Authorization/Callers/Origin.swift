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
  /// People run these themselves, but more often a script or another program does.
  private static let tools = ["biodctl", "biod-account", "ssh", "ssh-add", "ssh-keygen"]
  /// These only start another program.
  private static let launchers = ["env", "nice", "nohup", "setsid", "strace", "time", "timeout", "xargs"]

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

  /// The program or script of the same user's that has this one work for it, if this is a tool.
  func employer(of uid: UInt32) -> Origin? {
    var (found, last) = (Origin?.none, self)
    for _ in 1...8
    where Self.tools.contains(last.program) || found != nil && Self.launchers.contains(last.program) {
      guard let starter = OtherProcess.starter(of: last.pid), OtherProcess(pid: starter.pid)?.realUID == uid
      else { break }
      last = Origin(pid: starter.pid, program: starter.program)
      found = Self.launchers.contains(last.program) ? found ?? self : last
    }
    return found?.pid == pid ? nil : found
  }
}
