import BiodCLinux
import Glibc

/// Another program, found on `PATH`.
package struct Subprocess {
  /// Where the program that `run` starts finds `file`.
  package static let filePath: String = "/proc/self/fd/3"

  let pid: pid_t

  /// Its descriptors, from 0 up, are `descriptors`; for nil, it keeps this process's. A detached one has no terminal.
  init(_ command: [String], descriptors: [Descriptor?], isDetached: Bool = false) throws(SystemError) {
    let words = command.map { strdup($0) }
    var (actions, attributes) = (posix_spawn_file_actions_t(), posix_spawnattr_t())
    posix_spawn_file_actions_init(&actions)
    posix_spawnattr_init(&attributes)
    defer {
      for word in words { free(word) }
      posix_spawn_file_actions_destroy(&actions)
      posix_spawnattr_destroy(&attributes)
    }
    for case (let number, let file?) in descriptors.enumerated() {
      posix_spawn_file_actions_adddup2(&actions, file.number, Int32(number))
    }
    if isDetached { posix_spawnattr_setflags(&attributes, linux_spawn_setsid) }
    var child = pid_t()
    let code = withExtendedLifetime(descriptors) {
      posix_spawnp(&child, command.first ?? "", &actions, &attributes, words + [nil], linux_environment())
    }
    guard code == 0 else { throw SystemError(action: "run \(command.first ?? "")", code: code) }
    pid = child
  }

  /// Waits for its end. Nil if a signal ended it.
  func status() -> Int32? {
    var status: Int32 = 0
    guard (try? attempt("wait", { waitpid(pid, &status, 0) })) != nil, status & 0x7f == 0 else { return nil }
    return status >> 8
  }

  /// Runs a program that has no terminal to ask at, and returns its exit status and all that it printed.
  package static func run(_ command: [String], input: [UInt8] = [], file: Descriptor? = nil)
    throws(SystemError)
    -> (status: Int32?, output: String)
  {
    let (input, output) = (try Descriptor.inMemory(holding: input), try Descriptor.inMemory(holding: []))
    let status = try Subprocess(command, descriptors: [input, output, output, file], isDetached: true)
      .status()
    try output.rewind()
    return (status, String(decoding: try output.read(exactly: 4096), as: UTF8.self).trimmed)
  }
}
