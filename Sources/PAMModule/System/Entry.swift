// The module is a guest in the program that calls PAM. This is all that it does there, beyond asking and telling
// through the conversation, opening descriptors that it closes again, and returning a result. It starts no thread,
// sets no signal handler, and never ends its host.
//
// While a prompt is open beside the reader (`BackgroundPrompt`):
// - It forks, since a conversation cannot be withdrawn when a finger wins. It then kills the child and all that
//   the child started, such as an askpass window. To reap those, the host is a subreaper for that moment.
// - It blocks SIGCHLD, so that the host does not reap the child, and the signals that end a program, so that the
//   terminal is restored first. They stay pending, and the host gets them afterwards.
// - It ends the prompt's line, restores the terminal's settings and drops half-typed input, which the killed child
//   cannot do, and which would otherwise reach the shell (`SavedTerminal`).
//
// While it waits for a finger (`Suspension`):
// - It holds back Ctrl-Z until the terminal and the reader are free, and afterwards waits for the foreground.
// - Before sudo stops, it lifts sudo's file locks, or the next sudo would wait for the stopped one.
//
// In the PAM handle, for the modules that follow:
// - `PAM_AUTHTOK` gets what was typed and not accepted, so that nobody types twice, or the keyring's password.
//   After a prompt with no answer it is empty, so that the next module does not ask someone who has cancelled.
//   `conv_err=die` would do that too, but the module also runs in stacks that were written for pam_fprintd.
// - After a passcode, `PAM_CONV` is wrapped, so that no keyring takes it for the password (`PasscodeFilter`).
// - After a login with no password, a variable keeps pam_kwallet5 from asking for one. No jump can skip that
//   module, since it is in the display manager's own file.
// - Three numbers last from one call to the next (`Host`).
//
// To syslog go wrong arguments, and the wrong passwords before someone gave up at sudo, which sudo then leaves out.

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
  case .abandoned where login.service.isSudo && Host.isSetUID:
    let failures = Text(number: earlierTries) + text(" incorrect password attempts for ") + login.user
    if earlierTries > 0 { login.host.log(failures) }
    // sudo has not seen its prompt fail in the child, so it would count a wrong password and ask again. Only this
    // result ends a stack whatever its controls say. It is not for a host that may call again, as login does:
    // libpam would resume at this line, and skip the checks above it.
    return PAM_INCOMPLETE
  case .abandoned:
    if login.host.password == nil { login.host.leave(password: Answer(copying: nil)) }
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
