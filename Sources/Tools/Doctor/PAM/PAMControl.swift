/// The control field of a PAM line: what libpam does with each result of the module. See pam.conf(5).
struct PAMControl {
  enum Action: Equatable {
    case ignore, ok, done, bad, die, reset
    case jump(Int)
  }

  private static let keywords = [
    "required": "success=ok ignore=ignore default=bad",
    "requisite": "success=ok ignore=ignore default=die",
    "sufficient": "success=done default=ignore",
    "optional": "success=ok default=ignore",
  ]
  private static let actionNames: [Substring: Action] = [
    "ignore": .ignore, "ok": .ok, "done": .done, "bad": .bad, "die": .die, "reset": .reset,
  ]
  private static let resultNames = """
    success open_err symbol_err service_err system_err buf_err perm_denied auth_err cred_insufficient
    authinfo_unavail user_unknown maxtries new_authtok_reqd acct_expired session_err cred_unavail cred_expired
    cred_err no_module_data conv_err authtok_err authtok_recover_err authtok_lock_busy authtok_disable_aging
    try_again ignore abort authtok_expired module_unknown bad_item conv_again incomplete default
    """.split(whereSeparator: \.isWhitespace)

  private var actions: [Substring: Action] = [:]

  /// `field` is a keyword, or what stands in brackets. As in libpam, a mistake makes every result bad.
  init(_ field: String) {
    let text = Self.keywords[field.lowercased()] ?? field
    var words = text.replacing("=", with: " = ").split(whereSeparator: \.isWhitespace)[...]
    while let result = words.popFirst() {
      guard Self.resultNames.contains(result), words.popFirst() == "=", let name = words.popFirst(),
        let action = Self.actionNames[name] ?? Self.jump(name)
      else {
        actions = [:]
        return
      }
      if result != "default" || actions[result] == nil { actions[result] = action }
    }
  }

  subscript(result: PAMResult) -> Action {
    get { actions[result.rawValue[...]] ?? actions["default"] ?? .bad }
    set { actions[result.rawValue[...]] = newValue }
  }

  private static func jump(_ word: Substring) -> Action? {
    guard word.allSatisfy(\.isNumber), let count = Int32(word), count > 0 else { return nil }
    return .jump(Int(count))
  }
}

/// The results that the doctor supposes a module to give.
enum PAMResult: String {
  case success, ignore
  case failure = "auth_err"
  case denied = "perm_denied"
  case unavailable = "authinfo_unavail"
  case unknownUser = "user_unknown"
  case unknownModule = "module_unknown"
}
