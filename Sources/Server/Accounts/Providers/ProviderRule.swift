import BiodPosix

/// The identity whose first sign-in made an account.
struct Maker: Codable {
  let identity: Identity.Name
  /// Whether it is a person's own at Google or Apple, which no employer can close.
  let isPersonal: Bool
  /// When it last signed in, in milliseconds since 1970.
  let returned: Int64
}

/// What the operator has set for a provider's accounts.
package struct ProviderRule: Sendable {
  let name: String
  let issuer: String
  /// Whether an account that has only this provider may also be entered by a mailed link.
  let allowsLinks: Bool
  /// How often the accounts that it made must sign in with it, or nil for never. Otherwise a password, a device, a
  /// passkey or another provider would go on letting in someone whom it has removed.
  let returnDays: Int?

  package init(name: String, issuer: String, allowsLinks: Bool, returnDays: Int?) {
    (self.name, self.issuer, self.allowsLinks, self.returnDays) = (name, issuer, allowsLinks, returnDays)
  }
}

extension [ProviderRule] {
  /// The names of the providers that a link would get round: their second factor, and their closing of a leaver's
  /// account. An email that was only typed has none until it is proved, since a squatter may have connected them.
  ///
  /// Any unverified email still gets links, by which its owner can at least take it for a new account.
  func inPlaceOfLinks(for account: Account) -> [String] {
    guard !account.user.hasPassword, account.user.verified || account.credentials.isEmailTyped != true else {
      return []
    }
    return account.credentials.identities.compactMap { name in
      last { $0.issuer == name.issuer.withoutFinalSlash && !$0.allowsLinks }?.name
    }
  }
}

/// What `returnDays` means for one account.
struct ProviderTie {
  let identity: Identity.Name
  let providerName: String
  /// From then on, nothing else signs in.
  let deadline: Timestamp
  private let days: Int

  /// Nil if the account need not return to any provider.
  init?(of account: Account, under rules: [ProviderRule]) {
    guard let maker = account.credentials.maker, !maker.isPersonal,
      account.credentials.identities.contains(maker.identity),
      let rule = rules.last(where: {
        $0.issuer == maker.identity.issuer.withoutFinalSlash && $0.returnDays != nil
      }),
      let days = rule.returnDays
    else { return nil }
    (identity, providerName, self.days) = (maker.identity, rule.name, days)
    deadline = Timestamp(milliseconds: maker.returned).adding(seconds: Int64(days) * 86400)
  }

  var refusalToPart: Problem {
    Problem(.conflict, "This account was made through \(providerName), which must stay connected as it is.")
  }

  func requireCurrent(_ account: Account, for method: String, _ records: Records) throws {
    guard deadline <= records.now else { return }
    let problem = Problem(
      .notAllowed,
      "This account must sign in with \(providerName) every \(days == 1 ? "day" : "\(days) days"). "
        + "Do that now, and your other ways to sign in will work again.")
    throw try records.refusing(
      problem, as: .refused, account.id, "\(method), overdue at \(identity.provider)")
  }
}

extension String {
  /// Issuers are compared in this form.
  package var withoutFinalSlash: String { hasSuffix("/") ? String(dropLast()) : self }
}
