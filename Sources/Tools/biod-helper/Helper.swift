import BiodConsole

/// Speaks one tool's protocol on standard input and output.
protocol Helper {
  /// How to set it up, and how to undo that.
  static var help: String { get }
  /// Says why it has failed, where its tool looks for that.
  static func report(_ failure: String)

  init(asking asker: Asker)
  func run(_ words: [String]) throws
}

extension Helper {
  static func report(_ failure: String) { say(failure) }
}
