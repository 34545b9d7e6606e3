import AuthCore
import ChallengeSigner
import EventLoop

/// Keys that stay unsealed for a while after one approval, each for the login session that got it.
@Loop final class ReuseWindows {
  private struct Place: Hashable {
    let uid: UInt32
    let session: String
    let publicKey: [UInt8]
  }

  /// Each use is audited, so this bounds what one approval can write to the disk.
  private static let useLimit = 100_000

  /// The timer wipes the key. The end is checked too, since only its clock runs on through a suspend.
  private var windows: [Place: (key: ReleasedKey, end: ContinuousClock.Instant, timer: Watch, uses: Int)] =
    [:]

  var isEmpty: Bool { windows.isEmpty }

  func open(for key: ReleasedKey, caller: Caller) {
    guard key.stored.reuse > 0, let place = place(key.stored.publicKey.bytes, caller) else { return }
    let length = Duration.seconds(key.stored.reuse)
    close(place)
    windows[place] = (key, .now + length, Watch(every: length) { [self] in close(place) }, 0)
  }

  func use(_ publicKey: [UInt8], for caller: Caller) -> ReleasedKey? {
    guard let place = place(publicKey, caller), let window = windows[place], .now < window.end,
      window.uses < Self.useLimit
    else { return nil }
    windows[place]?.uses += 1
    return window.key
  }

  func close(of owner: Owner) {
    for (place, window) in windows where window.key.stored.owner.name == owner.name { close(place) }
  }

  func closeAll() { for place in windows.keys { close(place) } }

  private func close(_ place: Place) { windows.removeValue(forKey: place)?.timer.cancel() }

  private func place(_ publicKey: [UInt8], _ caller: Caller) -> Place? {
    caller.session.map { Place(uid: caller.uid, session: $0, publicKey: publicKey) }
  }
}
