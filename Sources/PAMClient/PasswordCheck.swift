import CPAM

/// Asks a PAM service whether a password is a user's, and whether the account may be used.
///
/// PAM modules block, fork and leak, so call this only in a process that exists for it.
package enum PasswordCheck {
  private struct Exchange {
    let password: String
    var wasAsked = false
  }

  package static func accepts(_ password: String, of user: String, service: String) -> Bool {
    var exchange = Exchange(password: password)
    let passed = withUnsafeMutablePointer(to: &exchange) { exchange in
      var conversation = pam_conv(conv: converse, appdata_ptr: exchange)
      var handle: OpaquePointer?
      guard pam_start(service, user, &conversation, &handle) == PAM_SUCCESS, let handle else { return false }
      // The daemon has a growing delay of its own, which a guesser cannot cut short by hanging up.
      let noDelay: @convention(c) (Int32, UInt32, UnsafeMutableRawPointer?) -> Void = { _, _, _ in }
      pam_set_item(handle, PAM_FAIL_DELAY, unsafeBitCast(noDelay, to: UnsafeRawPointer.self))
      let flags = Int32(PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK)
      var result = pam_authenticate(handle, flags)
      if result == PAM_SUCCESS { result = pam_acct_mgmt(handle, flags) }
      pam_end(handle, result)
      return result == PAM_SUCCESS
    }
    // A stack that says yes without asking (pam_rootok, say) has not checked the password.
    return passed && exchange.wasAsked
  }

  private static let converse:
    @convention(c) (
      Int32, UnsafeMutablePointer<UnsafePointer<pam_message>?>?,
      UnsafeMutablePointer<UnsafeMutablePointer<pam_response>?>?, UnsafeMutableRawPointer?
    ) -> Int32 = { count, messages, reply, data in
      guard count > 0, let messages, let exchange = data?.assumingMemoryBound(to: Exchange.self),
        let responses = calloc(Int(count), MemoryLayout<pam_response>.stride)?
          .assumingMemoryBound(to: pam_response.self)
      else { return PAM_CONV_ERR }
      for index in 0..<Int(count) where messages[index]?.pointee.msg_style == PAM_PROMPT_ECHO_OFF {
        responses[index].resp = strdup(exchange.pointee.password)
        exchange.pointee.wasAsked = true
      }
      reply?.pointee = responses
      return PAM_SUCCESS
    }
}
