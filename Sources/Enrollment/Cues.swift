import BiodProtocol

// Each is a whole sentence, since in many languages the finger changes the words round it.
extension Notice {
  static func cueToPlace(_ finger: Finger?) -> Phrase {
    switch finger {
    case nil: Phrase("Place your finger on the fingerprint reader")
    case .leftThumb: Phrase("Place your left thumb on the fingerprint reader")
    case .leftIndex: Phrase("Place your left index finger on the fingerprint reader")
    case .leftMiddle: Phrase("Place your left middle finger on the fingerprint reader")
    case .leftRing: Phrase("Place your left ring finger on the fingerprint reader")
    case .leftLittle: Phrase("Place your left little finger on the fingerprint reader")
    case .rightThumb: Phrase("Place your right thumb on the fingerprint reader")
    case .rightIndex: Phrase("Place your right index finger on the fingerprint reader")
    case .rightMiddle: Phrase("Place your right middle finger on the fingerprint reader")
    case .rightRing: Phrase("Place your right ring finger on the fingerprint reader")
    case .rightLittle: Phrase("Place your right little finger on the fingerprint reader")
    }
  }

  static func cueToSwipe(_ finger: Finger?) -> Phrase {
    switch finger {
    case nil: Phrase("Swipe your finger on the fingerprint reader")
    case .leftThumb: Phrase("Swipe your left thumb on the fingerprint reader")
    case .leftIndex: Phrase("Swipe your left index finger on the fingerprint reader")
    case .leftMiddle: Phrase("Swipe your left middle finger on the fingerprint reader")
    case .leftRing: Phrase("Swipe your left ring finger on the fingerprint reader")
    case .leftLittle: Phrase("Swipe your left little finger on the fingerprint reader")
    case .rightThumb: Phrase("Swipe your right thumb on the fingerprint reader")
    case .rightIndex: Phrase("Swipe your right index finger on the fingerprint reader")
    case .rightMiddle: Phrase("Swipe your right middle finger on the fingerprint reader")
    case .rightRing: Phrase("Swipe your right ring finger on the fingerprint reader")
    case .rightLittle: Phrase("Swipe your right little finger on the fingerprint reader")
    }
  }
}
