/// What `/proc` says about another process.
package struct OtherProcess: Sendable {
  package let realUID: UInt32
  package let effectiveUID: UInt32
  /// The file name of the executable or, where the kernel withholds that, the name in `comm`.
  package let program: String

  package init?(pid: Int32) {
    guard let status = try? Descriptor(path: "/proc/\(pid)/status", flags: 0).read(upTo: 512) else {
      return nil
    }
    // The kernel escapes newlines in the name, so a process cannot forge a line.
    let lines = status.split(separator: UInt8(ascii: "\n"))
    func field(_ name: String) -> [String] {
      let values = lines.first { $0.starts(with: name.utf8) }?.split(separator: UInt8(ascii: "\t"))
      return values?.dropFirst().map { String(decoding: $0, as: UTF8.self) } ?? []
    }
    let uids = field("Uid:").compactMap { UInt32($0) }
    guard uids.count == 4 else { return nil }
    realUID = uids[0]
    effectiveUID = uids[1]
    let executable = Files.linkTarget("/proc/\(pid)/exe")?.utf8.split(separator: UInt8(ascii: "/")).last
    program = executable.flatMap { String($0) } ?? field("Name:").first ?? "a program"
  }

  /// Names the login that a process descends from: the kernel's audit session or, where logins start
  /// none, its session leader together with that one's start time, since pids are reused.
  package static func loginSession(of pid: Int32) -> String? {
    if let id = try? Files.text("/proc/\(pid)/sessionid"), id != String(UInt32.max) { return "audit \(id)" }
    // The fields after the name, which may hold anything: the 4th is the session and the 20th the start.
    func field(_ index: Int, of pid: some StringProtocol) -> Substring? {
      (try? Files.text("/proc/\(pid)/stat"))?.split(separator: ")").last?.split(separator: " ").dropFirst(
        index
      ).first
    }
    return field(3, of: String(pid)).map { "leader \($0) \(field(19, of: $0) ?? "gone")" }
  }

  /// The user whose login this process descends from. `sudo` and `su` do not change it.
  package static func loginUID(of pid: Int32) -> UInt32? {
    (try? Files.text("/proc/\(pid)/loginuid")).flatMap { UInt32($0) }
  }
}
