import BiodAuthCore
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix

/// Keys that stay unsealed for a while after one approval, each for the login session that got it.
@Loop final class ReuseWindows {
  private struct Place: Hashable {
    let uid: UInt32
    let session: String
    let publicKey: [UInt8]
  }

  private struct Window {
    let key: ReleasedKey
    /// The caller, and the user who logged in and perhaps became the caller through sudo.
    let users: [UInt32?]
    /// The timer wipes the key. The end is checked too, since only its clock runs on through a suspend.
    let end: ContinuousClock.Instant
    let timer: Watch
    var uses = 0
  }

  /// Each use is audited, so this bounds what one approval can write to the disk.
  private static let useLimit = 100_000

  private var windows: [Place: Window] = [:]

  var isEmpty: Bool { windows.isEmpty }

  func open(for key: ReleasedKey, caller: Caller) {
    guard key.stored.reuse > 0, let place = place(key.stored.publicKey.bytes, caller) else { return }
    let length = Duration.seconds(key.stored.reuse)
    close(place)
    windows[place] = Window(
      key: key, users: [caller.uid, OtherProcess.loginUID(of: caller.pid)], end: .now + length,
      timer: Watch(every: length) { [self] in close(place) })
  }

  func use(_ publicKey: [UInt8], for caller: Caller) -> ReleasedKey? {
    guard let place = place(publicKey, caller), let window = windows[place], .now < window.end,
      window.uses < Self.useLimit
    else { return nil }
    windows[place]?.uses += 1
    return window.key
  }

  /// Closes those for this user's keys, and those that this user opened.
  func close(of owner: Owner) {
    for (place, window) in windows where window.key.stored.owner.isNamed(owner.name) { close(place) }
    close(session: nil, user: owner.uid)
  }

  /// Closes those of a session, and those that its user opened outside it, as in a desktop's terminal.
  func close(session: String?, user: UInt32?) {
    for (place, window) in windows
    where place.session == session || user != nil && window.users.contains(user) {
      close(place)
    }
  }

  func closeAll() { for place in windows.keys { close(place) } }

  private func close(_ place: Place) { windows.removeValue(forKey: place)?.timer.cancel() }

  /// A forwarded request has none, so it neither uses a window nor opens one.
  private func place(_ publicKey: [UInt8], _ caller: Caller) -> Place? {
    guard let session = caller.session, !caller.isForwarded else { return nil }
    return Place(uid: caller.uid, session: session, publicKey: publicKey)
  }
}
