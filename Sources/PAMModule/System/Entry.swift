import BiodCPAM

/// `PAM_SILENT` is not heeded: sudo always sets it, and nobody would know when to touch the reader.
@_cdecl("pam_sm_authenticate")
public func authenticate(
  _ handle: OpaquePointer, _ flags: Int32, _ count: Int32, _ words: UnsafePointer<UnsafePointer<CChar>?>?
) -> Int32 {
  let arguments = UnsafeBufferPointer(start: words, count: Int(count)).map { bytes(of: $0) }
  let login = Login(host: Host(handle: handle), arguments: arguments)
  switch login.run() {
  case .verified: return PAM_SUCCESS
  case .exhausted: return PAM_MAXTRIES
  case .unavailable, .stopped: return PAM_AUTHINFO_UNAVAIL
  case .ignored: return PAM_IGNORE
  case .unanswered: return PAM_CONV_ERR
  // The one result that ends a stack whatever its controls say. After any other, the next module would
  // prompt again, and Ctrl-C would take two presses and count as a failed password. But libpam would resume
  // the stack here at the next call, even for another user, so it is only for hosts that make none.
  case .interrupted: return login.service.isAmong("sudo sudo-i su su-l") ? PAM_INCOMPLETE : PAM_CONV_ERR
  }
}

/// There are no credentials to set, but a stack that this module ended fails if it does not agree.
@_cdecl("pam_sm_setcred")
public func setCredentials(
  _ handle: OpaquePointer, _ flags: Int32, _ count: Int32, _ words: UnsafePointer<UnsafePointer<CChar>?>?
) -> Int32 {
  PAM_SUCCESS
}
