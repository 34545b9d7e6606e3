/// The words of a prompt, as a `PhraseCode`. Each is whole, since languages order its parts differently.
struct Prompt {
  /// When the reader listens.
  enum Finger {
    case none, now, beforeEnter, afterEnter, afterSpace
  }

  let finger: Finger
  let takesPasscode: Bool

  var unnamed: Text {
    switch (finger, takesPasscode) {
    case (.none, false): phrase("Password: ")
    case (.none, true): phrase("Passcode or password: ")
    case (.now, false): phrase("Finger or password: ")
    case (.now, true): phrase("Finger, passcode or password: ")
    case (.beforeEnter, false): phrase("Password, or a finger and then Enter: ")
    case (.beforeEnter, true): phrase("Passcode or password, or a finger and then Enter: ")
    case (.afterEnter, false): phrase("Password, or Enter for the finger: ")
    case (.afterEnter, true): phrase("Passcode or password, or Enter for the finger: ")
    case (.afterSpace, false): phrase("Password, or a space for the finger: ")
    case (.afterSpace, true): phrase("Passcode or password, or a space for the finger: ")
    }
  }

  func naming(_ user: Text) -> Text {
    switch (finger, takesPasscode) {
    case (.none, false): phrase("Password for {0}: ", user)
    case (.none, true): phrase("Passcode or password for {0}: ", user)
    case (.now, false): phrase("Finger or password for {0}: ", user)
    case (.now, true): phrase("Finger, passcode or password for {0}: ", user)
    case (.afterEnter, false): phrase("Password for {0}, or Enter for the finger: ", user)
    case (.afterEnter, true): phrase("Passcode or password for {0}, or Enter for the finger: ", user)
    // Only polkit and a greeter have these, and they show the name themselves.
    case (.beforeEnter, _), (.afterSpace, _): unnamed
    }
  }
}
