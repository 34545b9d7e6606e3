import BiodKit
import BiodPosix

extension String {
  /// One of the daemon's messages, without the command that it suggests for a terminal.
  var forWindow: String {
    let command = [" Run: biodctl", " Run biodctl", " See: biodctl"].compactMap {
      firstRange(of: $0)?.lowerBound
    }
    return String(self[..<(command.min() ?? endIndex)]).printable
  }

  var capitalised: String { prefix(1).uppercased() + dropFirst() }
}

extension Policy {
  var title: String {
    switch self {
    case .owner: "Finger, passcode or password"
    case .finger: "Finger only"
    case .open: "Given without asking"
    }
  }
}
