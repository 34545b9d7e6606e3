import BiodEventLoop
import BiodKit
import BiodPosix
import FoundationEssentials

/// Runs the commands whose work is biodctl's own, and not the daemon's.
@Loop enum Biodctl {
  /// `input` goes through a pipe, and so is in no process's arguments or environment.
  @discardableResult
  static func run<Answer: Decodable>(
    _ command: [String], _ operands: [String] = [], for answer: Answer.Type, input: String = "",
    asRoot: Bool = false
  ) async throws -> Answer {
    let words = [ThisProcess.path(ofSibling: "biodctl")] + command + ["--json", "--"] + operands
    let pkexec = asRoot ? ["pkexec", "--disable-internal-agent"] : []
    let child = try ChildProcess(pkexec + words, input: Array(input.utf8))
    let status = try await child.status()
    guard !asRoot || ![126, 127].contains(status) else {
      throw Refusal(.permissionDenied, "An administrator did not allow it. Nothing was changed.")
    }
    // The status does not tell an answer from a failure: doctor's is 1 when it has found something.
    let output = Data(child.output(limit: 64 << 10))
    if let message = (try? JSONDecoder().decode([String: String].self, from: output))?["message"] {
      throw Refusal(.unavailable, message)
    }
    guard let answer = try? JSONDecoder().decode(answer, from: output) else {
      throw Refusal(.unavailable, "biodctl has failed. See: journalctl --user")
    }
    return answer
  }
}
