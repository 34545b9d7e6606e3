import BiodAuthCore
import BiodCTAP
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix

/// What one touch has allowed a client to do next. Browsers verify the user first, and then send their request.
///
/// The touch counts as presence once, briefly, and only for the action and the site that the person was shown.
@Loop package final class PasskeyGrant {
  private static let presenceTime = Duration.seconds(10)
  private static let useTime = Duration.seconds(30)
  /// A person is looking through a list meanwhile.
  private static let managingTime = Duration.seconds(300)

  let touch: PasskeyTouch
  private var permissions: Permissions
  private let shown: Permissions
  private let given = ContinuousClock.now

  init(_ permissions: Permissions, by touch: PasskeyTouch, shownAs shown: Permissions) {
    self.shown = shown
    self.permissions = permissions
    self.touch = touch
  }

  /// A nil `site` asks for every site.
  func require(_ permission: Permissions, atSite hash: [UInt8]?, by owner: Owner) throws {
    guard permissions.contains(permission), owner == touch.presence.owner,
      [nil, hash].contains(touch.presence.site?.hash),
      .now < given + (permission == .manage ? Self.managingTime : Self.useTime)
    else { throw CTAPError.invalidToken }
  }

  /// Ends the grant. Returns its touch, if that counts for this action.
  func spend(on action: Permissions) -> PasskeyTouch? {
    permissions = []
    return action == shown && .now < given + Self.presenceTime ? touch : nil
  }
}

/// The person's answer to a request about passkeys.
struct PasskeyTouch: Sendable {
  let presence: PasskeyPresence
  /// The passkey that they chose in the dialog, if they did.
  let chosen: Passkey?
}
