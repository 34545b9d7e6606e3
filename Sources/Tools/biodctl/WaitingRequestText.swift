import BiodPosix
import BiodProtocol

// How a waiting request reads at a terminal.
extension WaitingRequest {
  /// What asks through the virtual security key has no pid.
  var asker: String { pid == 0 ? program : "\(program) (pid \(pid))" }

  var headline: String { "\(asker) wants to \(action)".printable }

  /// What started the program, without the shells between: "git, in foot (pts/3)".
  var origin: String? {
    var programs = startedBy.filter { !OtherProcess.shells.contains($0) && $0 != "systemd" }
    if programs.isEmpty { programs = Array(startedBy.prefix(1)) }
    // git runs git.
    let distinct = programs.enumerated().filter { programs.firstIndex(of: $1) == $0 }.map(\.element)
    let parts = [distinct.prefix(3).joined(separator: ", from "), terminal.map { "in \($0)" } ?? ""]
    let text = parts.filter { !$0.isEmpty }.joined(separator: ", ")
    return text.isEmpty ? nil : text.printable
  }

  var details: [String] {
    let approve = "run: biodctl approve \(id)"
    let how =
      if let obstacle {
        "\(obstacle) To approve it another way, \(approve)"
      } else if let reader, reader.isPaused {
        "\(reader.message) To listen again, \(approve)"
      } else if reader?.event == .touch {
        "Touch the reader to allow it" + (approvable ? ", or \(approve)" : ".")
      } else { reader?.message ?? "Waiting for the fingerprint reader" }
    let names = item.flatMap {
      $0.kind == "secrets" && action.firstRange(of: $0.name) == nil ? "They are: \($0.name)" : nil
    }
    return [names, reason.map { "It says: \"\($0)\"" }, how].compactMap { $0?.printable }
  }
}
