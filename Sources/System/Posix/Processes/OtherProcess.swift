/// What `/proc` says about another process.
package struct OtherProcess: Sendable {
  package let realUID: UInt32
  package let effectiveUID: UInt32
  /// The file name of the executable or, where the kernel withholds that, the name in `comm`.
  package let program: String

  package init(realUID: UInt32, effectiveUID: UInt32, program: String) {
    (self.realUID, self.effectiveUID, self.program) = (realUID, effectiveUID, program)
  }

  package init?(pid: Int32) {
    guard let status = try? Descriptor(path: "/proc/\(pid)/status", flags: 0).read(upTo: 512) else {
      return nil
    }
    // The kernel escapes newlines in the name, so a process cannot forge a line.
    func field(_ name: String) -> [String] {
      var rest = status[...]
      while !rest.starts(with: name.utf8), let end = rest.firstIndex(of: UInt8(ascii: "\n")) {
        rest = rest[(end + 1)...]
      }
      let values = rest.prefix { $0 != UInt8(ascii: "\n") }.split(separator: UInt8(ascii: "\t"))
      return rest.starts(with: name.utf8)
        ? values.dropFirst().map { String(decoding: $0, as: UTF8.self) } : []
    }
    let uids = field("Uid:").compactMap { UInt32($0) }
    guard uids.count == 4 else { return nil }
    realUID = uids[0]
    effectiveUID = uids[1]
    let executable = Files.linkTarget("/proc/\(pid)/exe")?.utf8.split(separator: UInt8(ascii: "/")).last
    // The kernel adds this to the path of a program whose file an upgrade has replaced.
    let mark = " (deleted)".utf8
    let name = executable.map { $0.suffix(mark.count).elementsEqual(mark) ? $0.dropLast(mark.count) : $0 }
    program = name.flatMap { String($0) } ?? field("Name:").first ?? "a program"
  }

  /// Names the login that a process descends from: the kernel's audit session or, where logins start
  /// none, its session leader together with that one's start time, since pids are reused.
  package static func loginSession(of pid: Int32) -> String? {
    if let id = try? Files.text("/proc/\(pid)/sessionid"), id != String(UInt32.max) { return "audit \(id)" }
    return statistic(3, of: pid).map { "leader \($0) \(startTime(of: Int32(clamping: $0)) ?? 0)" }
  }

  /// In clock ticks since boot.
  package static func startTime(of pid: Int32) -> UInt64? { statistic(19, of: pid) }

  /// Whether Ctrl-Z or another signal has stopped it.
  package static func isStopped(_ pid: Int32) -> Bool { field(0, of: pid) == "T" }

  /// The programs above a process, nearest first. If it runs in a terminal they end there, and `terminal` names
  /// the program that provides it, with the device: "foot (pts/3)".
  package static func ancestry(of pid: Int32) -> (programs: [String], terminal: String?) {
    var (programs, child, device) = ([String](), pid, statistic(4, of: pid) ?? 0)
    while programs.count < 16, let parent = statistic(1, of: child).map(Int32.init(clamping:)), parent > 1,
      let program = OtherProcess(pid: parent)?.program
    {
      let parentsDevice = statistic(4, of: parent) ?? 0
      if device != 0, parentsDevice != device { return (programs, "\(program) (\(terminalName(device)))") }
      programs.append(program)
      (child, device) = (parent, parentsDevice)
    }
    return (programs, device == 0 ? nil : terminalName(device))
  }

  package static let shells: [String] = ["sh", "bash", "dash", "zsh", "fish", "ksh", "tcsh"]

  /// Whether a program of this name runs scripts. The name may end in a version, as python3.11 does.
  package static func isInterpreter(_ program: String) -> Bool {
    let stem = program.prefix { !$0.isNumber }
    return shells.contains(program)
      || ["gjs", "gjs-console", "lua", "node", "perl", "php", "python", "ruby"].contains(stem)
  }

  /// The nearest program or script above a process, in the same job. Shells that run no script are passed over.
  package static func starter(of pid: Int32) -> (pid: Int32, program: String)? {
    let job = statistic(2, of: pid)
    var child = pid
    for _ in 1...16 {
      guard let parent = statistic(1, of: child).map(Int32.init(clamping:)), statistic(2, of: parent) == job,
        let program = OtherProcess(pid: parent)?.program
      else { return nil }
      guard isInterpreter(program) else { return (parent, program) }
      if let name = script(of: parent) ?? (shells.contains(program) ? nil : program) { return (parent, name) }
      child = parent
    }
    return nil
  }

  /// The kernel names a process for its script, unless `env` or the person started the shell. bash keeps its script open
  /// for reading as 255, and dash as 10. The command line would say too, but its process can make a read of it hang.
  private static func script(of pid: Int32) -> String? {
    if let name = (try? Files.text("/proc/\(pid)/comm"))?.trimmed, !isInterpreter(name) { return name }
    for number in shells.contains(OtherProcess(pid: pid)?.program ?? "") ? [255, 10] : [] {
      guard let path = Files.linkTarget("/proc/\(pid)/fd/\(number)"), path.hasPrefix("/"),
        !path.hasPrefix("/dev/"),
        let facts = try? Files.text("/proc/\(pid)/fdinfo/\(number)"),
        facts.split(separator: "\n").contains(where: { $0.hasPrefix("flags:") && $0.hasSuffix("0") })
      else { continue }
      return path.split(separator: "/").last.map(String.init)
    }
    return nil
  }

  /// proc(5) gives the bits of the number, and the kernel's devices.txt the names.
  private static func terminalName(_ device: UInt64) -> String {
    let (major, minor) = (device >> 8 & 0xfff, device & 0xff | device >> 12 & 0xfff00)
    return major == 136 ? "pts/\(minor)" : major == 4 && minor < 64 ? "tty\(minor)" : "a serial line"
  }

  private static func statistic(_ index: Int, of pid: Int32) -> UInt64? {
    field(index, of: pid).flatMap { UInt64($0) }
  }

  /// A field of `stat`, counting from 0 after the name, which may hold anything.
  private static func field(_ index: Int, of pid: Int32) -> String? {
    let fields = (try? Files.read("/proc/\(pid)/stat"))?.split(separator: UInt8(ascii: ")")).last
    return fields?.split(separator: UInt8(ascii: " "), maxSplits: index + 1).dropFirst(index).first.map {
      String(decoding: $0, as: UTF8.self)
    }
  }

  package static func executable(of pid: Int32) -> String? { Files.linkTarget("/proc/\(pid)/exe") }

  package static func folder(of pid: Int32) -> String? { Files.linkTarget("/proc/\(pid)/cwd") }

  /// The start of its command line, which it can rewrite. It can also make this hang, so the daemon must not call it.
  package static func commandLine(of pid: Int32) -> [String] {
    let bytes = (try? Descriptor(path: "/proc/\(pid)/cmdline", flags: 0).read(upTo: 4096)) ?? []
    return bytes.split(separator: 0).map { String(decoding: $0, as: UTF8.self) }
  }

  /// The user whose login this process descends from. `sudo` and `su` do not change it.
  package static func loginUID(of pid: Int32) -> UInt32? {
    (try? Files.text("/proc/\(pid)/loginuid")).flatMap { UInt32($0) }
  }
}
