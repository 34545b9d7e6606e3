import BiodCPAM

/// The program that called PAM.
struct Host {
  let handle: OpaquePointer

  static var isSetUID: Bool { getauxval(UInt(AT_SECURE)) != 0 }
  static var isOutputTerminal: Bool { isatty(STDOUT_FILENO) == 1 }

  static func hasLibrary(_ name: StaticString) -> Bool {
    dlopen(text(name).terminated, RTLD_LAZY | RTLD_NOLOAD).map(dlclose) != nil
  }

  static func hasService(_ name: StaticString) -> Bool {
    [text("/etc/pam.d/"), text("/usr/lib/pam.d/")].contains {
      access(($0 + text(name)).terminated, F_OK) == 0
    }
  }

  /// Whether the host loaded this module under that file name.
  static func isModuleNamed(_ name: StaticString) -> Bool {
    bytes(of: libc_own_path()).split(separator: UInt8(ascii: "/")).last?.elementsEqual(text(name)) == true
  }

  var service: Text { bytes(of: item(PAM_SERVICE)) }
  var remoteHost: Text { bytes(of: item(PAM_RHOST)) }
  var hasThreads: Bool { libc_is_single_threaded() == 0 }

  /// This asks for the name if the host has not given one.
  var user: Text {
    var name: UnsafePointer<CChar>?
    return pam_get_user(handle, &name, nil) == PAM_SUCCESS ? bytes(of: name) : []
  }

  /// `PAM_AUTHTOK`, where modules leave the password for each other.
  var password: Answer? { item(PAM_AUTHTOK).map { Answer(copying: $0.assumingMemoryBound(to: CChar.self)) } }

  /// Whether `password` came from the daemon. This lasts from one of the module's lines to the next.
  var isPasswordTheKeyrings: Bool {
    get { self[note: "biod.keyring"] != 0 }
    nonmutating set { self[note: "biod.keyring"] = newValue ? 1 : 0 }
  }

  /// Whether the person has typed an answer in an earlier call, so that this one asks them again.
  var hasHadAnswer: Bool {
    get { self[note: "biod.answered"] != 0 }
    nonmutating set { self[note: "biod.answered"] = newValue ? 1 : 0 }
  }

  /// Returns how often the host has called the module before.
  func countTry() -> Int32 {
    defer { self[note: "biod.tries"] += 1 }
    return Int32(clamping: self[note: "biod.tries"])
  }

  /// A number that libpam keeps for the module, in place of a pointer. At first it is 0.
  private subscript(note name: StaticString) -> Int {
    get {
      var value: UnsafeRawPointer?
      pam_get_data(handle, text(name).terminated, &value)
      return Int(bitPattern: value)
    }
    nonmutating set {
      pam_set_data(handle, text(name).terminated, UnsafeMutableRawPointer(bitPattern: newValue), nil)
    }
  }

  func leave(password: Answer) {
    _ = withExtendedLifetime(password) { pam_set_item(handle, PAM_AUTHTOK, password.storage) }
  }

  func inform(_ message: Text) { _ = converse(PAM_TEXT_INFO, message) }

  func warn(_ message: Text) { _ = converse(PAM_ERROR_MSG, message) }

  /// Nil if the person gave up or the host could not ask, which PAM does not tell apart.
  func ask(_ prompt: Text) -> Answer? { converse(PAM_PROMPT_ECHO_OFF, prompt) }

  /// With no password in the stack, pam_kwallet5 asks for one, even where nobody can answer. It does nothing
  /// while its own variable is set.
  func keepKWalletFromAsking() {
    if password == nil, pam_getenv(handle, Self.kWalletVariable.terminated) == nil {
      pam_putenv(handle, (Self.kWalletVariable + text("=skip")).terminated)
    }
  }

  func letKWalletRun() {
    guard bytes(of: pam_getenv(handle, Self.kWalletVariable.terminated)) == text("skip") else { return }
    pam_putenv(handle, Self.kWalletVariable.terminated)
  }

  /// To syslog: standard error may be part of the host's own protocol.
  func log(_ message: Text) { libc_log((text("pam_biod: ") + message).terminated) }

  private static var kWalletVariable: Text { text("PAM_KWALLET5_LOGIN") }

  var conversation: pam_conv? { item(PAM_CONV)?.load(as: pam_conv.self) }

  private func item(_ type: Int32) -> UnsafeRawPointer? {
    var value: UnsafeRawPointer?
    return pam_get_item(handle, type, &value) == PAM_SUCCESS ? value : nil
  }

  private func converse(_ style: Int32, _ message: Text) -> Answer? {
    guard let conversation, let call = conversation.conv else { return nil }
    var response: UnsafeMutablePointer<pam_response>?
    let result = message.terminated.withUnsafeBufferPointer { characters in
      withUnsafePointer(to: pam_message(msg_style: style, msg: characters.baseAddress)) { first in
        var list: UnsafePointer<pam_message>? = first
        return call(1, &list, &response, conversation.appdata_ptr)
      }
    }
    guard result == PAM_SUCCESS else { return nil }
    defer { free(response) }
    guard let typed = response?.pointee.resp else { return nil }
    defer {
      explicit_bzero(typed, strlen(typed))
      free(typed)
    }
    return Answer(copying: typed)
  }
}
