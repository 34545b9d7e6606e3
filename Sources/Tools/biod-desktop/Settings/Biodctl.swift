import BiodEventLoop
import BiodKit
import BiodPosix
import FoundationEssentials

/// Runs the commands that only root can.
@Loop enum Biodctl {
  private struct Failure: Decodable {
    let kind: String
    let message: String
  }

  /// `input` goes through a pipe, and so is in no process's arguments or environment.
  @discardableResult
  static func runAsRoot<Answer: Decodable>(
    _ command: [String], _ operands: [String] = [], for answer: Answer.Type, input: String = ""
  ) async throws -> Answer {
    let words = [ThisProcess.path(ofSibling: "biodctl")] + command + ["--json", "--"] + operands
    let child = try ChildProcess(["pkexec", "--disable-internal-agent"] + words, input: Array(input.utf8))
    guard try await ![126, 127].contains(child.status()) else { throw notAllowed }
    let output = Data(child.output(limit: 64 << 10))
    if let failure = try? JSONDecoder().decode(Failure.self, from: output) {
      throw Refusal(Refusal.Kind(rawValue: failure.kind) ?? .unavailable, failure.message)
    }
    guard let answer = try? JSONDecoder().decode(answer, from: output) else {
      throw Refusal(.unavailable, Phrase("biodctl has failed. See: \("journalctl --user")"))
    }
    return answer
  }

  /// systemctl has polkit ask for an administrator.
  static func restartDaemon() async throws {
    guard try await ChildProcess(["systemctl", "restart", "biod.service"], input: []).status() == 0 else {
      throw Refusal(.unavailable, Phrase("biod was not restarted. That takes an administrator."))
    }
  }

  private static var notAllowed: Refusal {
    Refusal(.permissionDenied, Phrase("An administrator did not allow it. Nothing was changed."))
  }
}
