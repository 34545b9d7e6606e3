/// A finger, by fprintd's name for it and in libfprint's order.
public enum Finger: String, CaseIterable, Codable, Sendable {
  case leftThumb = "left-thumb"
  case leftIndex = "left-index-finger"
  case leftMiddle = "left-middle-finger"
  case leftRing = "left-ring-finger"
  case leftLittle = "left-little-finger"
  case rightThumb = "right-thumb"
  case rightIndex = "right-index-finger"
  case rightMiddle = "right-middle-finger"
  case rightRing = "right-ring-finger"
  case rightLittle = "right-little-finger"

  /// The order in which to suggest them.
  package static let usualOrder: [Finger] = [.rightIndex, .leftIndex, .rightThumb, .leftThumb] + allCases

  /// Takes a name as people type it: "Right Index", "right_index" and "right-index-finger" are one.
  package init?(typed text: String) {
    let name = text.lowercased().split { $0.isWhitespace || $0 == "-" || $0 == "_" }.joined(separator: "-")
    guard let finger = Finger(rawValue: name) ?? Finger(rawValue: name + "-finger") else { return nil }
    self = finger
  }

  package init?(number: Int) {
    guard let finger = Self.allCases.first(where: { $0.number == number }) else { return nil }
    self = finger
  }

  /// From 1 to 10.
  package var number: Int { Self.allCases.prefix { $0 != self }.count + 1 }

  /// For a sentence: "right index finger".
  public var spoken: String { rawValue.split(separator: "-").joined(separator: " ") }
}
