import BiodCPAM

/// Asks a PAM service whether a password is a user's, and whether the account may be used.
///
/// PAM modules block, fork and leak, so call this only in a process that exists for it.
package enum PasswordCheck {
  /// PAM's own limit on an answer.
  package static let sizeLimit: Int = 512
  /// The exit status of the process that checks, for a wrong password. With any other but 0, nothing was learned.
  package static let wrongStatus: Int32 = 1

  private struct Exchange {
    let password: String
    var wasAsked = false
  }

  /// The results that say nothing about the password: the stack, or what it asks, is broken.
  private static let failures = [
    PAM_OPEN_ERR, PAM_SYMBOL_ERR, PAM_SERVICE_ERR, PAM_SYSTEM_ERR, PAM_BUF_ERR, PAM_AUTHINFO_UNAVAIL,
    PAM_ABORT,
    PAM_MODULE_UNKNOWN,
  ]

  /// Nil if PAM could not tell.
  package static func accepts(_ password: String, of user: String, service: String) -> Bool? {
    var exchange = Exchange(password: password)
    let passed: Bool? = withUnsafeMutablePointer(to: &exchange) { exchange in
      var conversation = pam_conv(conv: converse, appdata_ptr: exchange)
      var handle: OpaquePointer?
      guard pam_start(service, user, &conversation, &handle) == PAM_SUCCESS, let handle else { return nil }
      // The daemon has a growing delay of its own, which a guesser cannot cut short by hanging up.
      let noDelay: @convention(c) (Int32, UInt32, UnsafeMutableRawPointer?) -> Void = { _, _, _ in }
      pam_set_item(handle, PAM_FAIL_DELAY, unsafeBitCast(noDelay, to: UnsafeRawPointer.self))
      let flags = Int32(PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK)
      var result = pam_authenticate(handle, flags)
      defer { pam_end(handle, result) }
      guard !failures.contains(result) else { return nil }
      if result == PAM_SUCCESS { result = pam_acct_mgmt(handle, flags) }
      return result == PAM_SUCCESS
    }
    // A stack that says yes without asking (pam_rootok, say) has not checked the password.
    return passed.map { $0 && exchange.wasAsked }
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
