import BiodCLinux
import Glibc

nonisolated(unsafe) private var argumentVector: UnsafeBufferPointer<UnsafePointer<CChar>>?

private func keepArguments(_ count: Int32, _ vector: UnsafePointer<UnsafePointer<CChar>>?) {
  argumentVector = UnsafeBufferPointer(start: vector, count: Int(count))
}

/// glibc passes `argv` to these at start-up. `CommandLine` instead searches for it from `environ`, and
/// silently finds nothing if a library's constructor has called `setenv`.
@used @section(".init_array")
let argumentKeeper: @convention(c) (Int32, UnsafePointer<UnsafePointer<CChar>>?) -> Void = keepArguments

package enum ThisProcess {
  package static let effectiveUID: UInt32 = geteuid()
  package static var pid: Int32 { getpid() }

  /// The last part of the path by which this program was started.
  package static var calledAs: String {
    argumentVector?.first.flatMap { String(cString: $0).split(separator: "/").last }.map(String.init) ?? ""
  }

  /// Those after the program's own name.
  package static func arguments() throws -> [String] {
    try zip(1..., rawArguments).map { try String(exactly: $1, what: "Argument \($0)") }
  }

  package static var rawArguments: [[UInt8]] {
    (argumentVector.map(Array.init) ?? []).dropFirst().map {
      Array(UnsafeRawBufferPointer(start: $0, count: strlen($0)))
    }
  }

  /// Nil if the variable is not set, or is not UTF-8.
  package static func environment(_ name: String) -> String? {
    getenv(name).flatMap { String(validatingCString: $0) }
  }

  package static func exit(_ status: Int32) -> Never { Glibc.exit(status) }

  /// Where the program `name` would be installed beside this one.
  package static func path(ofSibling name: String) -> String {
    let folder = (Files.linkTarget("/proc/self/exe") ?? "").split(separator: "/").dropLast()
    return "/" + (folder + [name[...]]).joined(separator: "/")
  }

  /// Becomes the program `name` that is installed beside this one.
  package static func become(sibling name: String, arguments: [String] = []) throws(SystemError) {
    let path = path(ofSibling: name)
    try attempt("run \(path)") { execv(path, ([path] + arguments).map { strdup($0) } + [nil]) }
  }

  /// Keeps this process's memory out of core dumps and debuggers, and its new files from other users.
  package static func keepSecrets() throws(SystemError) {
    umask(0o077)
    try attempt("forbid core dumps") { linux_forbid_dumps() }
  }

  /// For a program that takes passwords, and that the desktop's portals must still be able to identify.
  package static func forbidCoreFiles() {
    var none = rlimit()
    setrlimit(__rlimit_resource_t(RLIMIT_CORE.rawValue), &none)
  }

  /// The kernel kills this process when its parent ends. It ignores the signals that ask their whole group to
  /// end, so that the parent can finish with it first.
  package static func endOnlyWithParent() {
    linux_signal_at_parents_death(SIGKILL)
    signal(SIGTERM, SIG_IGN)
    signal(SIGINT, SIG_IGN)
  }

  /// Undoes the first half of `endOnlyWithParent`.
  package static func outliveParent() { linux_signal_at_parents_death(0) }

  /// Makes a write to a closed socket, or past a file size limit, an error and not a death.
  package static func surviveFailedWrites() {
    signal(SIGPIPE, SIG_IGN)
    signal(SIGXFSZ, SIG_IGN)
  }

  /// How many descriptors may be open now.
  package static var descriptorLimit: Int { sysconf(Int32(_SC_OPEN_MAX)) }

  package static func raiseDescriptorLimit() {
    var limit = rlimit()
    let resource = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    guard getrlimit(resource, &limit) == 0 else { return }
    limit.rlim_cur = min(limit.rlim_max, 65536)
    setrlimit(resource, &limit)
  }
}
