import BiodAuthCore
import BiodCTAP
import BiodChallengeSigner
import BiodEventLoop

/// What one touch has allowed a client to do next. Browsers verify the user first, and then send their request.
///
/// The touch counts as presence once, briefly, and only for the action and the site that the person was shown.
@Loop package final class PasskeyGrant {
  private static let presenceTime = Duration.seconds(10)
  private static let useTime = Duration.seconds(30)
  /// A person is looking through a list meanwhile.
  private static let managingTime = Duration.seconds(300)

  private var presence: PasskeyPresence?
  private let owner: Owner
  private let siteHash: [UInt8]?
  private var permissions: Permissions
  private let shown: Permissions
  private let now: () -> ContinuousClock.Instant
  private let given: ContinuousClock.Instant

  init(
    _ permissions: Permissions, by presence: consuming PasskeyPresence, shownAs shown: Permissions,
    now: @escaping () -> ContinuousClock.Instant
  ) {
    (self.permissions, self.shown, self.now, given) = (permissions, shown, now, now())
    (owner, siteHash) = (presence.owner, presence.site?.hash)
    self.presence = consume presence
  }

  /// A nil `hash` asks for every site.
  func require(_ permission: Permissions, atSite hash: [UInt8]?, by owner: Owner) throws {
    guard permissions.contains(permission), owner == self.owner, [nil, hash].contains(siteHash),
      now() < given + (permission == .manage ? Self.managingTime : Self.useTime)
    else { throw CTAPError.invalidToken }
  }

  /// Ends the grant. Returns its presence, if that counts for this action.
  func spend(on action: Permissions) -> PasskeyPresence? {
    permissions = []
    let presence = presence.take()
    return action == shown && now() < given + Self.presenceTime ? presence : nil
  }

  /// For managing passkeys, where one touch allows several changes.
  func lendPresence(to change: (borrowing PasskeyPresence) throws -> Void) throws {
    switch presence {
    case .some(let presence): try change(presence)
    case .none: throw CTAPError.invalidToken
    }
  }
}
