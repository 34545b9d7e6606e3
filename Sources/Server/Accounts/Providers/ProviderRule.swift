import BiodPosix

/// The identity whose first sign-in made an account.
struct Maker: Codable {
  let identity: Identity.Name
  /// Whether it is a person's own at Google or Apple, which no employer can close.
  let isPersonal: Bool
  /// When it last signed in, in milliseconds since 1970.
  let returned: Int64
}

/// How often the accounts that a provider made must sign in with it. Otherwise a password, a device, a passkey or
/// another provider would go on letting in someone whom that provider has removed.
package struct ProviderReturn: Sendable {
  package static let usualDays: Int = 7

  let name: String
  let days: Int

  package init(to name: String, withinDays days: Int) { (self.name, self.days) = (name, days) }
}

/// What a `ProviderReturn` means for one account.
struct ProviderTie {
  let identity: Identity.Name
  let providerName: String
  /// From then on, nothing else signs in.
  let deadline: Timestamp
  private let days: Int

  /// Nil if the account need not return to any provider.
  init?(of account: Account, under policy: Accounts.Policy) {
    guard let maker = account.credentials.maker, !maker.isPersonal,
      account.credentials.identities.contains(maker.identity),
      let rule = policy.providerReturns[maker.identity.issuerWithoutSlash]
    else { return nil }
    (identity, providerName, days) = (maker.identity, rule.name, rule.days)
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
