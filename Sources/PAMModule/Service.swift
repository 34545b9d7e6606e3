/// What is known of the program behind a PAM service. docs/desktops.md says which of them have been run.
struct Service {
  /// Which of the module's messages the program can show without harm.
  enum Messages {
    case all
    /// It takes an error message for a failed login.
    case infoOnly
    /// Each message erases what has been typed at an open prompt.
    case noneWhilePrompting
    /// Each error message counts as a failed attempt.
    case errorsForTouchesOnly
    /// It stops until each message has been dismissed.
    case none
  }

  let name: Text

  /// The daemon checks passwords under this service, and nothing else may stand in for one.
  var isDaemonsOwn: Bool { name.isAmong("biod") }
  var isSudo: Bool { name.isAmong("sudo sudo-i") }
  /// It asks on a terminal, and runs one command.
  var isCommand: Bool { isSudo || name.isAmong("su su-l doas") }
  /// Its host is polkit's helper, which passes prompts on to an agent.
  var isPolkit: Bool { name.isAmong("polkit-1") }
  /// Another stack asks for the password at the same time.
  var hasPasswordBeside: Bool {
    name.isAmong("gdm-fingerprint kde-fingerprint fprint omarchy-lock-fingerprint")
  }
  /// It takes one answer before it starts PAM, and gives that to every prompt.
  var repeatsItsAnswer: Bool { name.isAmong("sddm plasmalogin swaylock i3lock gtklock") }
  /// Its handler for the alarm signal exits.
  var endsAtAlarm: Bool { name.isAmong("login") }
  /// It does not pass on an empty answer.
  var needsSpaceForEnter: Bool { name.isAmong("cosmic-greeter") }

  /// Nil for the other lockers and greeters, which the daemon lists, and for any service that nobody has named.
  var defaultMode: ModuleArguments.Mode? {
    if isCommand || isPolkit || name.isAmong("login") { return .either }
    if hasPasswordBeside { return .finger }
    let hasFingerBeside =
      name.isAmong("gdm-password hyprlock omarchy-lock-password")
      || name.isAmong("kde") && Host.hasService("kde-fingerprint")
    return hasFingerBeside ? .passcode : nil
  }

  var messages: Messages {
    if name.isAmong("sddm plasmalogin") { return .infoOnly }
    if name.isAmong("xscreensaver") { return .none }
    if name.isAmong("gdm-fingerprint") { return .errorsForTouchesOnly }
    return isPolkit ? .noneWhilePrompting : .all
  }
}
