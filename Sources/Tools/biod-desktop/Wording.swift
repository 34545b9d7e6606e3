import BiodKit
import BiodTranslation

extension Finger {
  var title: Phrase {
    switch self {
    case .leftThumb: Phrase("Left thumb")
    case .leftIndex: Phrase("Left index finger")
    case .leftMiddle: Phrase("Left middle finger")
    case .leftRing: Phrase("Left ring finger")
    case .leftLittle: Phrase("Left little finger")
    case .rightThumb: Phrase("Right thumb")
    case .rightIndex: Phrase("Right index finger")
    case .rightMiddle: Phrase("Right middle finger")
    case .rightRing: Phrase("Right ring finger")
    case .rightLittle: Phrase("Right little finger")
    }
  }
}

extension Policy {
  var title: String {
    switch self {
    case .owner: translate("Finger, passcode or password")
    case .finger: translate("Finger only")
    case .open: translate("Given without asking")
    }
  }
}

extension KeyPurpose {
  var title: String {
    switch self {
    case .ssh: translate("ssh and git")
    case .challenge: translate("Signing in to an app or service")
    case .age: translate("Decrypting with age")
    }
  }
}

extension KeyringOpening {
  var title: String {
    switch self {
    case .off: translate("Asks for the password when it is needed")
    case .password: translate("Opens with the password, at the first login")
    case .finger: translate("Opens with your finger")
    }
  }
}

extension Int {
  /// Of a reuse window, in seconds.
  var asReuse: String { self == 0 ? translate("Every time") : translate("After \(asDuration)") }
}
