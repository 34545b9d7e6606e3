import BiodCPAM

/// Keeps an accepted passcode from the modules that follow. Some hosts give what was typed to every prompt, so
/// a keyring that asks would take the passcode for the password. Until it is removed, this stands between the
/// modules and the host's conversation, and fails any exchange whose answer is the passcode.
final class PasscodeFilter {
  private static var name: [CChar] { text("biod.passcode-filter").terminated }

  private let passcode: Answer
  private let original: pam_conv

  private init(_ passcode: Answer, _ original: pam_conv) {
    self.passcode = passcode
    self.original = original
  }

  static func hide(_ passcode: Answer, in host: Host) {
    guard let original = host.conversation else { return }
    let filter = Unmanaged.passRetained(PasscodeFilter(passcode, original))
    // libpam calls this when the data is replaced, and at `pam_end`.
    let kept = pam_set_data(host.handle, name, filter.toOpaque()) { handle, data, _ in
      guard let handle, let data else { return }
      var original = Unmanaged<PasscodeFilter>.fromOpaque(data).takeRetainedValue().original
      pam_set_item(handle, PAM_CONV, &original)
    }
    guard kept == PAM_SUCCESS else { return filter.release() }
    var filtered = pam_conv(
      conv: { count, messages, reply, data in
        data.map {
          Unmanaged<PasscodeFilter>.fromOpaque($0).takeUnretainedValue().converse(count, messages, reply)
        }
          ?? PAM_CONV_ERR
      }, appdata_ptr: filter.toOpaque())
    pam_set_item(host.handle, PAM_CONV, &filtered)
  }

  static func remove(from host: Host) { pam_set_data(host.handle, name, nil, nil) }

  private func converse(
    _ count: Int32, _ messages: UnsafeMutablePointer<UnsafePointer<pam_message>?>?,
    _ reply: UnsafeMutablePointer<UnsafeMutablePointer<pam_response>?>?
  ) -> Int32 {
    let result = original.conv?(count, messages, reply, original.appdata_ptr) ?? PAM_CONV_ERR
    guard result == PAM_SUCCESS, let responses = reply?.pointee else { return result }
    let answers = (0..<Int(count)).compactMap { responses[$0].resp }
    guard answers.contains(where: { strcmp($0, passcode.storage) == 0 }) else { return result }
    for answer in answers {
      explicit_bzero(answer, strlen(answer))
      free(answer)
    }
    free(responses)
    reply?.pointee = nil
    return PAM_CONV_ERR
  }
}
