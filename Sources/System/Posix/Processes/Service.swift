import BiodCLinux
import Glibc

// What a program with many threads, or one that starts others, needs of its process.
extension ThisProcess {
  package static var processors: Int { max(1, sysconf(Int32(_SC_NPROCESSORS_ONLN))) }

  package static var hostName: String {
    ((try? Files.text("/proc/sys/kernel/hostname")) ?? "").trimmed
  }

  /// Where the XDG specification keeps this user's state.
  package static var stateFolder: String? {
    environment("XDG_STATE_HOME").flatMap { $0.hasPrefix("/") ? $0 : nil }
      ?? environment("HOME").map { $0 + "/.local/state" }
  }

  /// Call this before any thread starts. The function that it returns waits for a signal, and gives true for
  /// SIGHUP and false for SIGTERM or SIGINT.
  package static func holdSignals() -> () -> Bool {
    var signals = sigset_t()
    sigemptyset(&signals)
    for held in [SIGTERM, SIGINT, SIGHUP] { sigaddset(&signals, held) }
    pthread_sigmask(SIG_BLOCK, &signals, nil)
    return {
      var received: Int32 = 0
      sigwait(&signals, &received)
      return received == SIGHUP
    }
  }

  /// Ends the process without running any library's clean-up.
  package static func exitAtOnce(_ status: Int32) -> Never { _exit(status) }

  /// By default malloc keeps eight heaps for each processor, and each holds on to what it once needed.
  package static func shareHeaps() { mallopt(M_ARENA_MAX, Int32(clamping: processors)) }

  /// Has `free` overwrite each block. The few that it keeps for a thread are overwritten when that ends.
  package static func wipeFreedMemory() { mallopt(M_PERTURB, 0xff) }

  /// If this is root and `folder` is another user's, becomes that user for good, so that no file is left
  /// there that its owner cannot open.
  package static func becomeOwner(of folder: String) throws(SystemError) {
    guard let owner = Files.otherOwner(of: folder) else { return }
    try become(owner, savedUID: owner.uid)
  }

  /// The same for as long as `body` runs, with `path` given to that user first. A program that is started
  /// meanwhile has no way back to root.
  package static func asOwner(of folder: String, taking path: String? = nil, _ body: () throws -> Void) throws
  {
    guard let owner = Files.otherOwner(of: folder) else { return try body() }
    if let path { try attempt("give away \(path)") { lchown(path, owner.uid, owner.gid) } }
    try become(owner, savedUID: 0)
    defer { _ = linux_setresuid(0, 0, 0) }
    try body()
  }

  private static func become(_ user: (uid: uid_t, gid: gid_t), savedUID: uid_t) throws(SystemError) {
    let action = "become the user \(user.uid)"
    try attempt(action) { setgroups(0, nil) }
    try attempt(action) { setgid(user.gid) }
    try attempt(action) { linux_setresuid(user.uid, user.uid, savedUID) }
    try keepSecrets()  // A change of user resets it.
  }

  /// Starts a program from `PATH`, with `variables` added to the environment and its output sent to standard
  /// error. The function that it returns waits for the program, and says whether it succeeded.
  package static func start(_ command: [String], adding variables: [String: String] = [:]) throws(SystemError)
    -> () -> Bool
  {
    for (name, value) in variables { setenv(name, value, 1) }
    let child = try Subprocess(command, descriptors: [nil, .errors])
    return { child.status() == 0 }
  }
}
