import Glibc

/// A program's file, found as a shell would find it.
package struct Executable: Sendable {
  package let path: String

  /// Nil if there is none that may be run. A name with a slash is a path already.
  package init?(named name: String) {
    let folders = (ThisProcess.environment("PATH") ?? "/usr/bin:/bin").split(
      separator: ":", omittingEmptySubsequences: false)
    let paths = name.contains("/") ? [name] : folders.map { "\($0.isEmpty ? "." : $0)/\(name)" }
    guard let path = paths.first(where: { access($0, X_OK) == 0 && FileFacts(path: $0)?.isRegular == true })
    else {
      return nil
    }
    self.path = path
  }

  package var isThisProgram: Bool {
    FileFacts(path: path)?.identity == FileFacts(path: "/proc/self/exe")?.identity
  }

  /// Makes this process that program. `words` start with its name, and hold no NUL; nor do the variables.
  package func become(_ words: [[UInt8]], setting variables: [(name: String, value: [UInt8])])
    throws(SystemError)
  {
    func text(_ bytes: [UInt8]) -> [CChar] { bytes.map { CChar(truncatingIfNeeded: $0) } + [0] }
    for (name, value) in variables { try attempt("set \(name)") { setenv(name, text(value), 1) } }
    try attempt("run \(path)") { execvp(path, words.map { strdup(text($0)) } + [nil]) }
  }
}
