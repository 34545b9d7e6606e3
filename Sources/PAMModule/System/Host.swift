import BiodCPAM

/// The program that called PAM.
struct Host {
  let handle: OpaquePointer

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

  func leave(password: Answer) {
    _ = withExtendedLifetime(password) { pam_set_item(handle, PAM_AUTHTOK, password.storage) }
  }

  func inform(_ message: Text) { _ = converse(PAM_TEXT_INFO, message) }

  func warn(_ message: Text) { _ = converse(PAM_ERROR_MSG, message) }

  /// Nil if the host could not or would not ask.
  func ask(_ prompt: Text) -> Answer? { converse(PAM_PROMPT_ECHO_OFF, prompt) }

  /// To syslog: standard error may be part of the host's own protocol.
  func log(_ message: Text) { libc_log((text("pam_biod: ") + message).terminated) }

  private func item(_ type: Int32) -> UnsafeRawPointer? {
    var value: UnsafeRawPointer?
    return pam_get_item(handle, type, &value) == PAM_SUCCESS ? value : nil
  }

  private func converse(_ style: Int32, _ message: Text) -> Answer? {
    guard let conversation = item(PAM_CONV)?.load(as: pam_conv.self), let call = conversation.conv else {
      return nil
    }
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
