import BiodAccounts

// The parts that forms are made of. Each shows what was typed into it, passwords aside, and its own faults.
extension Browser {
  /// The server's messages are the ones to show, hence `novalidate`.
  func form(_ action: String, button: HTML, isQuiet: Bool = false, _ content: HTML = "") -> HTML {
    """
    <form method="post" action="\(action)" novalidate>
    \(hidden("csrf", formToken))\(content)
    <button\(if: isQuiet, #" class="quiet""#)>\(button)</button>
    </form>
    """
  }

  func hidden(_ name: String, _ value: String) -> HTML {
    #"<input type="hidden" name="\#(name)" value="\#(value)">"#
  }

  /// With `offersPasskeys`, the browser lists them among its suggestions.
  func emailField(_ value: String? = nil, offersPasskeys: Bool = false) -> HTML {
    field(
      .email, "Email",
      #"type="email" autocomplete="username\#(if: offersPasskeys, " webauthn")" inputmode="email" autocapitalize="none" spellcheck="false" value="\#(value ?? self["email"])""#
    )
  }

  func nameField(_ value: String? = nil) -> HTML {
    field(
      .name, "Full name", #"autocomplete="name" autocapitalize="words" value="\#(value ?? self["name"])""#)
  }

  var passkeyNameField: HTML {
    field(.name, "A name to know it by", #"autocomplete="off" enterkeyhint="go" value="Passkey""#)
  }

  func passwordField(_ name: Problem.Fault.Field = .password, _ label: String = "Password") -> HTML {
    field(name, label, #"type="password" autocomplete="current-password" enterkeyhint="go""#)
  }

  /// `rules` is `PasswordPolicy.checklist`.
  func newPasswordFields(_ label: String, rules: HTML) -> HTML {
    """
    \(field(.password, label, #"type="password" autocomplete="new-password""#, hint: rules))
    \(field(.confirmation, "Repeat the password", #"type="password" autocomplete="new-password" enterkeyhint="go""#))
    """
  }

  /// Tells a password manager whose password is being changed.
  func username(_ email: String) -> HTML {
    #"<input name="username" autocomplete="username" value="\#(email)" hidden>"#
  }

  private func field(_ field: Problem.Fault.Field, _ label: String, _ attributes: HTML, hint: HTML? = nil)
    -> HTML
  {
    let (name, faults) = (field.rawValue, problem?.faults.filter { $0.field == field } ?? [])
    let described = (faults.isEmpty ? "" : "\(name)-faults ") + (hint == nil ? "" : "rules")
    return """
      <div class="field"><label for="\(name)">\(label)</label>
      <input id="\(name)" name="\(name)" \(attributes) required\
      \(if: !described.isEmpty, #" aria-describedby="\#(described)""#)\(if: !faults.isEmpty, #" aria-invalid="true""#)\
      \(if: problem?.faults.first?.field == field, " autofocus")>
      \(if: !faults.isEmpty, #"<ul class="faults" id="\#(name)-faults">\#(each: faults.map { "<li>\($0.detail)</li>" })</ul>"#)\(hint)</div>
      """
  }
}

extension PasswordPolicy {
  /// The script ticks these off as one types. The last is for the server to judge.
  var checklist: HTML {
    #"<ul class="rules" id="rules">\#(each: rules.map { #"<li data-pattern="\#($0.pattern)">\#($0.label)</li>"# })<li>Hard to guess</li></ul>"#
  }
}
