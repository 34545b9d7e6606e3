import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// One entry of the audit log, as a sentence.
struct HistoryLine {
  private let entry: History.Entry
  private let title: String
  private let subtitle: String

  init(_ entry: History.Entry) {
    self.entry = entry
    // An older entry has only its line, which then says who asked.
    let line = [entry.device, entry.detail ?? ""].filter { !$0.isEmpty }.joined(separator: ": ").printable
    guard entry.detail != nil else {
      (title, subtitle) = (translate("This entry was altered"), "")
      return
    }
    let program = entry[.program].map { $0.isEmpty ? Phrase("A browser or app") : Phrase(verbatim: $0) }
    let (sentence, namesProgram) =
      program.flatMap { Self.deed(of: $0, in: entry) }.map { ($0, true) } ?? (Self.event(in: entry), false)
    title = Self.sentence(sentence, by: entry[.method]).translated()
    let asker =
      entry[.forwarded] != nil ? Phrase("Another machine, through ssh") : namesProgram ? nil : program
    subtitle = program == nil ? line : asker.map { translate("Asked by \($0)") } ?? ""
  }

  var day: String {
    let (date, now) = (Timestamp(milliseconds: entry.time).translatedDate, Timestamp.now())
    return date == now.translatedDate
      ? translate("Today")
      : date == now.adding(seconds: -86400).translatedDate ? translate("Yesterday") : date
  }

  var row: Row {
    let type = entry.type
    let isAlarming =
      entry.detail == nil || ["invalid_", "locked_out", "security_"].contains(where: type.hasPrefix)
    let icons = [
      (["key_", "secret_", "ssh_", "statement_", "age_"], Icon.key), (["login_", "finger_"], Icon.finger),
      (["passkey"], Icon.passkey),
    ]
    let icon = icons.first { $0.0.contains(where: type.hasPrefix) }?.1 ?? "dialog-information-symbolic"
    return Row(
      title, subtitle, icon: isAlarming ? Icon.warning : icon,
      iconStyle: isAlarming ? "warning" : "dim-label",
      note: Timestamp(milliseconds: entry.time).local(as: "%H:%M"))
  }

  /// `words` are in lower case.
  func holds(_ words: [Substring]) -> Bool {
    guard !words.isEmpty, case let text = "\(title) \(subtitle)".lowercased() else { return true }
    return words.allSatisfy { text.firstRange(of: $0) != nil }
  }

  private static func sentence(_ sentence: Phrase, by method: String?) -> Phrase {
    switch method {
    // Translators: {0} is a whole sentence, such as "git read the secret git/token".
    case "fpt": Phrase("\(sentence), by finger")
    case "pin": Phrase("\(sentence), by passcode")
    case "pwd": Phrase("\(sentence), by password")
    case "reused": Phrase("\(sentence), by an earlier approval")
    default: sentence
    }
  }

  /// What a program did with an item. Nil for the other types.
  private static func deed(of who: Phrase, in entry: History.Entry) -> Phrase? {
    let (key, item, account) = (entry.device, entry[.item] ?? "", entry[.account] ?? "")
    let count = entry[.count].flatMap { Int($0) } ?? 1
    return switch entry.type {
    case "login_succeeded": Phrase("\(who) confirmed that it was you")
    case "statement_signed": Phrase("\(who) signed in to \(item) with the key \(key)")
    case "ssh_signed" where entry[.account] != nil:
      Phrase("\(who) logged in as \(account) with the key \(key)")
    case "ssh_signed": Phrase("\(who) signed with the key \(key)")
    case "age_decrypted":
      Phrase(
        count, one: "\(who) decrypted a file with the key \(key)",
        other: "\(who) decrypted {n} files with the key \(key)")
    case "key_created": Phrase("\(who) created the key \(key)")
    case "key_imported": Phrase("\(who) imported the key \(key)")
    case "key_renamed": Phrase("\(who) renamed the key \(item) to \(key)")
    case "key_changed": Phrase("\(who) changed the settings of the key \(key)")
    case "key_deleted": Phrase("\(who) deleted the key \(key)")
    case "secret_released":
      entry[.command].map {
        Phrase(
          count, one: "\(who) ran \($0) with the secret \(item)",
          other: "\(who) ran \($0) with the secrets \(item)")
      }
        ?? Phrase(count, one: "\(who) read the secret \(item)", other: "\(who) read the secrets \(item)")
    case "secret_stored": Phrase("\(who) stored the secret \(item)")
    case "secret_changed": Phrase("\(who) changed the settings of the secret \(item)")
    case "secret_deleted": Phrase("\(who) deleted the secret \(item)")
    case "passkey_created": Phrase("\(who) made a passkey for \(item)")
    case "passkey_signed": Phrase("\(who) signed in to \(item) with a passkey")
    case "passkey_renamed": Phrase("\(who) renamed a passkey for \(item)")
    case "passkey_deleted": Phrase("\(who) deleted a passkey for \(item)")
    default: nil
    }
  }

  private static func event(in entry: History.Entry) -> Phrase {
    let finger = entry[.item].flatMap(Finger.init(rawValue:))?.title
    return switch entry.type {
    case "login_succeeded": Phrase("You confirmed that it was you")
    case "statement_signed", "ssh_signed", "age_decrypted": Phrase("A key was used")
    case "key_created", "key_imported": Phrase("A key was added")
    case "key_renamed", "key_changed": Phrase("A key was changed")
    case "key_deleted": Phrase("A key was deleted")
    case "secret_released": Phrase("A secret was read")
    case "secret_stored", "secret_changed": Phrase("A secret was stored")
    case "secret_deleted": Phrase("A secret was deleted")
    case "passkey_created", "passkey_renamed": Phrase("A passkey was stored")
    case "passkey_signed": Phrase("A passkey was used")
    case "passkey_deleted": Phrase("A passkey was deleted")
    case "request_abandoned": Phrase("A request was not answered")
    case "request_denied": Phrase("A request was denied")
    case "request_refused": Phrase("biod refused a request")
    case "invalid_finger": Phrase("A finger was not recognised")
    case "invalid_passcode": Phrase("A wrong passcode was typed")
    case "invalid_password": Phrase("A wrong password was typed")
    case "locked_out": Phrase("Too many wrong tries caused a lockout")
    case "unlocked": Phrase("The lockout was ended")
    case "finger_enrolled": finger.map { Phrase("A finger was added: \($0)") } ?? Phrase("A finger was added")
    case "finger_deleted":
      finger.map { Phrase("A finger was deleted: \($0)") } ?? Phrase("A finger was deleted")
    case "passcode_set": Phrase("The passcode was set")
    case "passcode_removed": Phrase("The passcode was removed")
    case "keyring_set": Phrase("The keyring's setting was saved")
    case "keyring_opened": Phrase("The keyring was opened")
    case "passkeys_enabled": Phrase("Passkeys were turned on")
    case "passkeys_disabled": Phrase("Passkeys were turned off")
    case "items_invalidated": Phrase("A change of fingers made keys or secrets unusable")
    case "backup_saved": Phrase("A backup was saved")
    case "backup_restored": Phrase("A backup was restored")
    case "user_reassigned": Phrase("An earlier account's items were taken over")
    case "user_forgotten": Phrase("This account's fingers and items were removed")
    case "security_alert_tampering": Phrase("Stored data was altered")
    // Only root has the rest.
    default: Phrase(verbatim: entry.type.replacing("_", with: " "))
    }
  }
}
