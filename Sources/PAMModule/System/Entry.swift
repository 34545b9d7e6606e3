import BiodCPAM

/// `PAM_SILENT` is not heeded: sudo always sets it, and nobody would know when to touch the reader.
@_cdecl("pam_sm_authenticate")
public func authenticate(
  _ handle: OpaquePointer, _ flags: Int32, _ count: Int32, _ words: UnsafePointer<UnsafePointer<CChar>?>?
) -> Int32 {
  let login = Login(host: Host(handle: handle), arguments: arguments(count, words))
  let earlierTries = login.settings.mode == .unlock ? 0 : login.host.countTry()
  switch login.run() {
  case .verified: return PAM_SUCCESS
  case .exhausted: return PAM_MAXTRIES
  case .unavailable, .stopped: return PAM_AUTHINFO_UNAVAIL
  case .ignored: return PAM_IGNORE
  case .unasked: return PAM_CONV_ERR
  case .abandoned:
    // No result ends a stack quietly whatever its controls say. The next module would prompt again, and then
    // count a failed password. So these programs end here, with the status that they would have ended with.
    if login.service.isCommand, Host.isSetUID {
      // The program would have logged this.
      let failures = Text(number: earlierTries) + text(" incorrect password attempts for ") + login.user
      if earlierTries > 0 { login.host.log(failures) }
      _exit(1)
    }
    // In any other, the next module at least fails without a second prompt.
    login.host.leave(password: Answer(copying: nil))
    return PAM_CONV_ERR
  }
}

/// There are no credentials to set, but a stack that this module ended fails if it does not agree. By now the
/// keyrings' modules have run, so what was put in their way is taken out.
@_cdecl("pam_sm_setcred")
public func setCredentials(
  _ handle: OpaquePointer, _ flags: Int32, _ count: Int32, _ words: UnsafePointer<UnsafePointer<CChar>?>?
) -> Int32 {
  let host = Host(handle: handle)
  host.letKWalletRun()
  PasscodeFilter.remove(from: host)
  return PAM_SUCCESS
}

/// For a line after the module that changes the password, so that the keyring's copy follows.
@_cdecl("pam_sm_chauthtok")
public func changePassword(
  _ handle: OpaquePointer, _ flags: Int32, _ count: Int32, _ words: UnsafePointer<UnsafePointer<CChar>?>?
) -> Int32 {
  if flags & PAM_UPDATE_AUTHTOK != 0 {
    Host(handle: handle).isPasswordTheKeyrings = false
    _ = Login(host: Host(handle: handle), arguments: [text("mode=unlock")] + arguments(count, words))
      .sendPassword(
        as: .newPassword, if: .keyring)
  }
  return PAM_IGNORE
}

private func arguments(_ count: Int32, _ words: UnsafePointer<UnsafePointer<CChar>?>?) -> [Text] {
  UnsafeBufferPointer(start: words, count: Int(count)).map { bytes(of: $0) }
}
