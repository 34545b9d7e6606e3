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

  /// The timer wipes the key. The end is checked too, since only its clock runs on through a suspend.
  private var windows: [Place: (key: ReleasedKey, end: ContinuousClock.Instant, timer: Watch)] = [:]

  var isEmpty: Bool { windows.isEmpty }

  func open(for key: ReleasedKey, caller: Caller) {
    guard key.stored.reuse > 0, let place = place(key.stored.publicKey.bytes, caller) else { return }
    let length = Duration.seconds(key.stored.reuse)
    close(place)
    windows[place] = (key, .now + length, Watch(every: length) { [self] in close(place) })
  }

  func key(_ publicKey: [UInt8], for caller: Caller) -> ReleasedKey? {
    place(publicKey, caller).flatMap { windows[$0] }.flatMap { .now < $0.end ? $0.key : nil }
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
