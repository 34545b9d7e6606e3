/// What a line's module does in a login by an ordinary user.
enum PAMRole: Equatable {
  /// biod's module, where it takes a finger or passcode.
  case finger
  /// It checks the password of the users that it knows.
  case password
  /// It decides nothing about the user.
  case always(PAMResult)
  /// Any other: a second factor, or a condition. It may succeed or fail.
  case check

  init(of line: PAMStack.Line) {
    guard let module = line.module else {
      self = .always(.denied)
      return
    }
    let has = { (argument: String) in line.arguments.contains(argument) }
    self =
      switch module {
      case "pam_biod.so", "pam_fprintd.so": has("mode=unlock") ? .always(.ignore) : .finger
      case "pam_sss.so" where has("try_cert_auth"): .always(.unavailable)
      case "pam_sss.so" where has("require_cert_auth"): .check
      case "pam_unix.so", "pam_sss.so", "pam_systemd_home.so", "pam_krb5.so", "pam_ldap.so", "pam_winbind.so":
        .password
      case "pam_permit.so": .always(.success)
      case "pam_deny.so", "pam_rootok.so": .always(.failure)
      case "pam_env.so", "pam_faildelay.so", "pam_sepermit.so", "pam_selinux_permit.so": .always(.ignore)
      case "pam_faillock.so" where has("authfail"): .always(.ignore)
      default: module.hasSuffix(".so") ? .check : .always(.unknownModule)
      }
  }
}

extension PAMStack.Line {
  /// pam_systemd_home.so asks only its own users, and tells the stack that it does not know the others.
  var asksEveryone: Bool { PAMRole(of: self) == .password && module != "pam_systemd_home.so" }

  /// Whether it prompts although an earlier module has left it the password. pam_unix.so, pam_sss.so and
  /// pam_systemd_home.so take that password with or without `try_first_pass`.
  var asksAgain: Bool {
    ["pam_krb5.so", "pam_ldap.so", "pam_winbind.so"].contains(module)
      && !arguments.contains { $0.hasSuffix("_first_pass") }
  }

  /// Whether it needs a code or a security key from every user.
  var needsSecondFactor: Bool {
    ["pam_oath.so", "pam_google_authenticator.so", "pam_otpw.so", "pam_yubico.so", "pam_u2f.so"].contains(
      module)
      && !arguments.contains { ["nullok", "nouserok"].contains($0) }
  }
}
