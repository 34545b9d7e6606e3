import BiodCPAM

/// Asks a PAM service whether a password is a user's, and whether the account may be used.
///
/// PAM modules block, fork and leak, so call this only in a process that exists for it.
package enum PasswordCheck {
  /// The exit status of the process that checks.
  package enum Outcome: Int32, Sendable {
    case right = 0
    case wrong = 1
    /// No module was given the password.
    case notTried = 3
    /// A module was given it, and then the stack, or what it asks, broke.
    case failed = 4
    /// A module asked for something else, such as a one-time code.
    case needsMore = 5
  }

  /// Ends the process. `reason` says why the password is neither right nor wrong.
  package typealias Finish = (Outcome, _ reason: String?) -> Never

  /// PAM's own limit on an answer.
  package static let sizeLimit: Int = 512

  private struct Exchange {
    let password: String
    let finish: Finish
    var wasAsked = false

    /// The password is given once, and not to a module that asks for a code. Any other prompt ends the check
    /// there: if the stack went on, pam_faillock would count a wrong password.
    mutating func answer(_ prompt: String, isSecret: Bool) -> String {
      // What follows "for" is the user's name.
      let words = prompt.lowercased().split { !$0.isLetter && $0 != "-" }.prefix { $0 != "for" }
      guard isSecret, !wasAsked, !words.contains(where: wordsForCodes.contains) else {
        finish(.needsMore, "a module asks \"\(prompt.prefix(80))\"")
      }
      wasAsked = true
      return password
    }
  }

  /// The process sets no locale, so prompts are in English.
  private static let wordsForCodes: Set<Substring> = [
    "one-time", "code", "passcode", "otp", "totp", "token", "pin", "yubikey",
  ]

  /// The results that say nothing about the password.
  private static let failures = [
    PAM_OPEN_ERR, PAM_SYMBOL_ERR, PAM_SERVICE_ERR, PAM_SYSTEM_ERR, PAM_BUF_ERR, PAM_AUTHINFO_UNAVAIL,
    PAM_ABORT, PAM_MODULE_UNKNOWN,
  ]

  package static func run(_ password: String, of user: String, service: String, finish: @escaping Finish)
    -> Never
  {
    var exchange = Exchange(password: password, finish: finish)
    let result = withUnsafeMutablePointer(to: &exchange) { exchange in
      var conversation = pam_conv(conv: converse, appdata_ptr: exchange)
      var handle: OpaquePointer?
      var result = pam_start(service, user, &conversation, &handle)
      guard result == PAM_SUCCESS, let handle else { return PAM_ABORT }
      defer { pam_end(handle, result) }
      // The daemon has a growing delay of its own, which a guesser cannot cut short by hanging up.
      let noDelay: @convention(c) (Int32, UInt32, UnsafeMutableRawPointer?) -> Void = { _, _, _ in }
      pam_set_item(handle, PAM_FAIL_DELAY, unsafeBitCast(noDelay, to: UnsafeRawPointer.self))
      let flags = Int32(PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK)
      result = pam_authenticate(handle, flags)
      if result == PAM_SUCCESS { result = pam_acct_mgmt(handle, flags) }
      return result
    }
    let said = pam_strerror(nil, result).map { String(cString: $0) } ?? ""
    // A stack that says yes without asking (pam_rootok, say) has not checked the password, nor one that says no.
    guard exchange.wasAsked else { finish(.notTried, "no module asked for it (\(said))") }
    guard !failures.contains(result) else { finish(.failed, said) }
    finish(result == PAM_SUCCESS ? .right : .wrong, nil)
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
      for index in 0..<Int(count) {
        guard let message = messages[index]?.pointee,
          [PAM_PROMPT_ECHO_OFF, PAM_PROMPT_ECHO_ON].contains(message.msg_style)
        else { continue }
        let prompt = message.msg.map { String(cString: $0) } ?? ""
        responses[index].resp = strdup(
          exchange.pointee.answer(prompt, isSecret: message.msg_style == PAM_PROMPT_ECHO_OFF))
      }
      reply?.pointee = responses
      return PAM_SUCCESS
    }
}
