import BiodPosix
import BiodProtocol

/// The doctor's findings about the PAM stacks of the programs that are installed.
struct PAMStacks {
  private struct Remark {
    var remedy: Phrase?
    /// It gets every service of which it is true.
    let what: (_ services: String) -> Phrase

    /// The same for two services of which the same is said.
    var identity: [Phrase?] { [what(""), remedy] }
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
    var seen: Set<[Phrase?]> = []
    return remarks.map(\.remark).filter { seen.insert($0.identity).inserted }.map { remark in
      let services = remarks.filter { $0.remark.identity == remark.identity }.map(\.service).distinct
      return Finding(
        subject: "pam", message: remark.what(services.joined(separator: ", ")), remedy: remark.remedy)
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
      return hasFingerBeside
        ? []
        : [Remark(remedy: enabling(service)) { Phrase("pam_biod.so is missing from the PAM stack of \($0)") }]
    }
    let faults = trial.faults()
    let control = faults.isEmpty ? nil : trial.rightControl()
    var remarks = faults.map { describe($0, ours: ours, rightControl: control) }
    if let beside = Self.pairs[service], isInstalled(beside) {
      remarks += PAMTrial(PAMFiles.stack(of: beside)).requirements().filter { !trial.fingerMeets($0.module) }
        .map { line in
          Remark(remedy: edit(Phrase("Copy the line at \(line.place) to above \(ours.place)."))) {
            Phrase(
              "A finger skips the required \(line.module ?? "") of \(beside), which is not in the PAM stack of \($0)"
            )
          }
        }
    }
    return remarks.isEmpty ? [Remark { Phrase("pam_biod.so is in the PAM stack of \($0)") }] : remarks
  }

  private func describe(_ fault: PAMTrial.Fault, ours: PAMStack.Line, rightControl: String?) -> Remark {
    let mend = rightControl.map { Phrase("Change the control at \(ours.place) to \("[\($0)]").") }
    let compare = Phrase("Compare the lines around \(ours.place) with those in: \("man pam_biod")")
    switch fault {
    case .shifted(let line, let needed):
      let remedy = Phrase(
        "Make the jump at \(line.place) \(needed), or move the line at \(ours.place) above it.")
      return Remark(remedy: edit(remedy)) {
        Phrase(
          "biod's line has shifted the jump of \(line.module ?? ""), which now refuses its users, in the PAM stack of \($0)"
        )
      }
    case .comesAfter(let line):
      return Remark(remedy: edit(Phrase("Move its line above \(line.place)."))) {
        Phrase("pam_biod.so comes after \(line.module ?? "") in the PAM stack of \($0)")
      }
    case .fingerFails:
      return Remark(remedy: edit(mend ?? compare)) {
        Phrase("A finger alone does not pass the PAM stack of \($0)")
      }
    case .passwordFails:
      return Remark(remedy: edit(mend ?? compare)) {
        Phrase("The password alone does not pass the PAM stack of \($0)")
      }
    case .skips(let line):
      let move = Phrase(
        "Move the line at \(line.place) above \(ours.place), and correct any jump over either.")
      return Remark(remedy: edit(mend ?? move)) {
        Phrase("A finger or passcode skips the required \(line.module ?? "") in the PAM stack of \($0)")
      }
    case .asksTwice(let line):
      return Remark(remedy: edit(Phrase("Add try_first_pass at \(line.place)."))) {
        Phrase("\(line.module ?? "") asks for the password a second time in the PAM stack of \($0)")
      }
    }
  }

  private func edit(_ remedy: Phrase) -> Phrase {
    hasAuthselect
      ? remedy + Phrase("If authselect wrote that file, make the change in a custom profile.") : remedy
  }

  private func enabling(_ service: String) -> Phrase {
    let shared = ["common-auth", "system-auth"].first { PAMFiles.path(of: $0) != nil }
    if let shared, PAMTrial(PAMFiles.stack(of: shared)).ourLine != nil {
      return Phrase(
        "It is in \(shared). Include that in \("/etc/pam.d/" + service), or add the line there: \("man pam_biod")"
      )
    }
    if hasAuthselect { return Phrase("Run: \("sudo authselect enable-feature with-fingerprint")") }
    return shared == "common-auth"
      ? Phrase("Run: \("sudo pam-auth-update --enable biod --enable biod-unlock")").advising(
        "(or see man pam_biod)")
      : Phrase("Add its line to /etc/pam.d/system-auth: \("man pam_biod")")
  }

  /// The daemon checks passwords through the service `biod`, and has only the password to give it.
  private func passwordCheck() -> [Finding] {
    guard PAMFiles.path(of: "biod") != nil else {
      return [
        Finding(
          subject: "pam",
          message: Phrase("There is no PAM service biod, so passwords are checked as for \"other\""),
          remedy: Phrase("Reinstall biod, which brings /etc/pam.d/biod."))
      ]
    }
    return PAMTrial(PAMFiles.stack(of: "biod")).requirements().filter(\.needsSecondFactor).map {
      Finding(
        subject: "pam",
        message: Phrase(
          "The daemon cannot check a password, since its PAM service also needs \($0.module ?? "")"),
        remedy: Refusal.passwordOnlyStack)
    }
  }
}
