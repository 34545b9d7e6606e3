import BiodConsole
import BiodPosix

extension Command {
  /// Here for the overview. Its words and options are another program's to read.
  static let account = Command(
    name: "account", summary: "Register and sign in at an account server", examples: []
  ) { _ in
    try handOver([])
  }

  static func handOver(_ words: [String]) throws {
    try ThisProcess.become(sibling: "biod-account", arguments: words)
  }
}
