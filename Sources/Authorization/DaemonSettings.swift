import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodTextFormats

/// `biod.conf`. A wrong line is reported and skipped: it must not cost anyone a login.
package struct DaemonSettings {
  private static let greeters = names(
    "cosmic-greeter emptty gdm-fingerprint greetd lightdm lxdm ly phrog plasmalogin sddm slim wdm xdm")

  /// PAM services and programs that take the reader from any other request.
  var lockScreens: Set<Name> = greeters.union(
    names(
      """
      away budgie-screensaver cinnamon-screensaver fprint gdm-session-worker gnome-flashback gnome-screensaver gtklock
      hyprlock i3lock kde kde-fingerprint kscreenlocker_greet mate-screensaver omarchy-lock-fingerprint
      omarchy-lock-password phosh physlock slock swaylock ukui-screensaver-qt vlock waylock xfce4-screensaver
      xscreensaver
      """))
  /// PAM services that, when root runs them outside any session, face the person at the machine.
  var loginServices: Set<Name> = greeters.union(names("gdm-password login"))
  /// libfprint drivers whose readers are outside the case, whatever the firmware says.
  var externalReaders: Set<Name> = []
  /// The TPM that holds the master key, as `systemd-creds` names one, or "none". Nil takes the machine's.
  var tpm: String?
  /// For how many days in use the audit log is kept. Nil is the usual number.
  var auditDays: Int?
  package private(set) var problems: [String] = []

  /// A file that was named must be readable. The default one may be missing, or even unreadable.
  package init(path named: String?) throws {
    let path = named ?? "/etc/biod.conf"
    guard named != nil || Files.exists(path) else { return }
    var text = ""
    do { text = try Files.text(path) } catch {
      guard named == nil else { throw error }
      problems.append("\(error). Make it a readable file, or remove it. The defaults are used.")
    }
    for (line, entry) in SettingsFile(text).entries {
      if let problem = apply(entry), problems.count < 20 {
        problems.append("\(path):\(line): \(problem) The line is ignored.")
      }
    }
    // What could not be read may have asked for longer than the default.
    if auditDays == nil, !problems.isEmpty { auditDays = AuditLog.possibleDays.upperBound }
  }

  private mutating func apply(_ entry: SettingsFile.Entry) -> String? {
    switch entry {
    case .malformed: return SettingsFile.advice
    case .section(let name): return name == "biod" ? nil : "The only section is [biod]."
    case .setting(let setting):
      let key = setting.name
      let items = SettingsFile.items(in: setting.value, partedBy: ",;")
      let words = setting.value.prefix { $0 != "#" }.split(whereSeparator: \.isWhitespace)
      // Taken for a list, a comment would give a lock screen's or a login's rights to each of its words.
      if words.dropFirst().contains(where: { $0.hasPrefix(";") }) {
        return "Start a comment with #, and part names with spaces or commas."
      }
      if ["lock-screens", "login-services", "external-readers"].contains(key),
        let odd = items.first(where: { !Self.isName($0) })
      {
        return "\(odd.prefix(40)) is not a name. Give it with no folder, and no punctuation round it."
      }
      // PAM puts a service's name in lower case, but a program's stays as it is.
      let names = items.flatMap { [Name($0), Name($0.lowercased())] }
      switch key {
      case "lock-screens": lockScreens.formUnion(names)
      case "login-services": loginServices.formUnion(names)
      case "external-readers": externalReaders.formUnion(names)
      // A software TPM's address can hold commas.
      case "tpm" where !items.isEmpty && words.count == 1: tpm = items.joined(separator: ",")
      case "tpm": return "Give tpm a device, such as /dev/tpmrm0, or none."
      case "audit-days":
        let range = AuditLog.possibleDays
        guard items.count == 1, let days = Int(items[0]), range.contains(days) else {
          return "Give audit-days a number from \(range.lowerBound) to \(range.upperBound)."
        }
        auditDays = days
      default:
        return
          "There is no setting \(key.prefix(40)); use lock-screens, login-services, external-readers, tpm or audit-days."
      }
      return nil
    }
  }

  private static func names(_ text: String) -> Set<Name> {
    Set(text.split(whereSeparator: \.isWhitespace).map { Name(String($0)) })
  }

  /// A dot may start a name, as it does those of programs that Nix wraps.
  static func isName(_ item: String) -> Bool {
    let ends = [item.trimmingPrefix(".").first, item.last]
    return !item.contains { "/=".contains($0) }
      && ends.allSatisfy { $0?.isLetter == true || $0?.isNumber == true }
  }
}

@Loop extension DaemonSettings {
  /// Any program can rename itself, so a lock screen's name gives no priority for keys or secrets.
  func isLockScreen(_ caller: Caller) -> Bool {
    switch caller.interface {
    case .pam(let service): lockScreens.contains(Name(service))
    case .bus: lockScreens.contains(Name(caller.program))
    case .varlink, .ssh, .ctap, .passkeyDevice: false
    }
  }

  func lists(_ caller: Caller) -> Bool {
    caller.pamService.map(Name.init).map { lockScreens.contains($0) || loginServices.contains($0) } ?? false
  }

  /// A PAM service that nobody has named may face a network, as a VNC server does.
  func takesOnlyPassword(_ caller: Caller) -> Bool { caller.stack.naming == .unnamed && !lists(caller) }
}
