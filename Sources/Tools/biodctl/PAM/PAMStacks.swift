import BiodPosix
import BiodProtocol

/// The doctor's findings about the PAM stacks of the programs that are installed.
struct PAMStacks {
  /// `what` is followed by "the PAM stack of", and by every service of which it is true.
  private struct Remark: Hashable {
    let what: String
    var remedy: String?
  }

  private static let services = """
    sudo login polkit-1 su doas gdm-password gdm-fingerprint sddm plasmalogin lightdm greetd cosmic-greeter kde
    kde-fingerprint swaylock i3lock xscreensaver hyprlock gtklock cinnamon-screensaver mate-screensaver
    xfce4-screensaver
    """.split(whereSeparator: \.isWhitespace).map(String.init)
  /// A stack for the finger alone, and the stack for the password that runs beside it.
  private static let pairs = ["gdm-fingerprint": "gdm-password", "kde-fingerprint": "kde"]

  private let hasAuthselect = Files.exists("/etc/authselect/authselect.conf")

  func findings() -> [Finding] {
    let remarks = Self.services.filter(isInstalled).flatMap { service in
      self.remarks(on: service).map { (remark: $0, service: service) }
    }
    var seen: Set<Remark> = []
    return remarks.map(\.remark).filter { seen.insert($0).inserted }.map { remark in
      let services = Self.services.filter { service in remarks.contains { $0 == (remark, service) } }
      return Finding(
        subject: "pam", message: "\(remark.what) the PAM stack of \(services.joined(separator: ", "))",
        remedy: remark.remedy)
    } + passwordCheck()
  }

  /// A program that brings no PAM file gets the stack of `other`, as Plasma 5's locker does on Debian.
  private func isInstalled(_ service: String) -> Bool {
    PAMFiles.path(of: service) != nil
      || Files.exists("/usr/bin/" + (service == "kde" ? "plasmashell" : service))
  }

  private func remarks(on service: String) -> [Remark] {
    let trial = PAMTrial(PAMFiles.stack(of: service))
    guard let ours = trial.ourLine else {
      // hyprlock asks for the finger over the bus.
      let hasFingerBeside =
        service == "hyprlock" || Self.pairs.contains { $0.value == service && isInstalled($0.key) }
      return hasFingerBeside ? [] : [Remark(what: "pam_biod.so is missing from", remedy: enabling(service))]
    }
    let faults = trial.faults()
    let control = faults.isEmpty ? nil : trial.rightControl()
    var remarks = faults.map { describe($0, ours: ours, rightControl: control) }
    if let beside = Self.pairs[service], isInstalled(beside) {
      remarks += PAMTrial(PAMFiles.stack(of: beside)).requirements().filter { !trial.fingerMeets($0.module) }
        .map {
          Remark(
            what: "A finger skips the required \($0.module ?? "") of \(beside), which is not in",
            remedy: edit("Copy the line at \($0.place) to above \(ours.place)."))
        }
    }
    return remarks.isEmpty ? [Remark(what: "pam_biod.so is in")] : remarks
  }

  private func describe(_ fault: PAMTrial.Fault, ours: PAMStack.Line, rightControl: String?) -> Remark {
    let mend = rightControl.map { "Change the control at \(ours.place) to [\($0)]." }
    let compare = "Compare the lines around \(ours.place) with those in: man pam_biod"
    let (what, remedy) =
      switch fault {
      case .shifted(let line, let needed):
        (
          "biod's line has shifted the jump of \(line.module ?? ""), which now refuses its users, in",
          "Make the jump at \(line.place) \(needed), or move the line at \(ours.place) above it."
        )
      case .comesAfter(let line):
        ("pam_biod.so comes after \(line.module ?? "") in", "Move its line above \(line.place).")
      case .fingerFails: ("A finger alone does not pass", mend ?? compare)
      case .passwordFails: ("The password alone does not pass", mend ?? compare)
      case .skips(let line):
        (
          "A finger or passcode skips the required \(line.module ?? "") in",
          mend ?? "Move the line at \(line.place) above \(ours.place), and correct any jump over either."
        )
      case .asksTwice(let line):
        (
          "\(line.module ?? "") asks for the password a second time in",
          "Add try_first_pass at \(line.place)."
        )
      }
    return Remark(what: what, remedy: edit(remedy))
  }

  private func edit(_ remedy: String) -> String {
    remedy + (hasAuthselect ? " If authselect wrote that file, make the change in a custom profile." : "")
  }

  private func enabling(_ service: String) -> String {
    let shared = ["common-auth", "system-auth"].first { PAMFiles.path(of: $0) != nil }
    if let shared, PAMTrial(PAMFiles.stack(of: shared)).ourLine != nil {
      return "It is in \(shared). Include that in /etc/pam.d/\(service), or add the line there: man pam_biod"
    }
    if hasAuthselect { return "Run: sudo authselect enable-feature with-fingerprint" }
    return shared == "common-auth"
      ? "Run: sudo pam-auth-update --enable biod --enable biod-unlock (or see man pam_biod)"
      : "Add its line to /etc/pam.d/system-auth: man pam_biod"
  }

  /// The daemon checks passwords through the service `biod`, and has only the password to give it.
  private func passwordCheck() -> [Finding] {
    guard PAMFiles.path(of: "biod") != nil else {
      return [
        Finding(
          subject: "pam", message: "There is no PAM service biod, so passwords are checked as for \"other\"",
          remedy: "Reinstall biod, which brings /etc/pam.d/biod.")
      ]
    }
    return PAMTrial(PAMFiles.stack(of: "biod")).requirements().filter(\.needsSecondFactor).map {
      Finding(
        subject: "pam",
        message: "The daemon cannot check a password, since its PAM service also needs \($0.module ?? "")",
        remedy: Refusal.passwordOnlyStack)
    }
  }
}
