import BiodAuthCore
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix

/// A key to sign with once, and how it was approved, for the audit log.
typealias KeyUse = (key: ReleasedKey, how: String)

/// Keys that stay unsealed for a while after one approval, each for the login session that got it.
@Loop final class ReuseWindows {
  private struct Scope: Hashable {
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

  private var windows: [Scope: Window] = [:]
  /// The requests that wait for the user, and that a window would have served.
  private var waiting: [Scope: [Promise<KeyUse>]] = [:]

  var isEmpty: Bool { windows.isEmpty }

  func open(for key: ReleasedKey, caller: Caller) {
    guard key.stored.reuse > 0, let scope = scope(key.stored.publicKey.bytes, caller) else { return }
    let length = Duration.seconds(key.stored.reuse)
    close(scope)
    windows[scope] = Window(
      key: key, users: [caller.uid, OtherProcess.loginUID(of: caller.pid)], end: .now + length,
      timer: Watch(every: length) { [self] in close(scope) })
    for answer in waiting[scope] ?? [] where !answer.isSettled { use(scope).map(answer.fulfil) }
  }

  func use(_ publicKey: [UInt8], for caller: Caller) -> KeyUse? {
    scope(publicKey, caller).flatMap { use($0) }
  }

  /// Fulfils `answer` from the caller's window for this key: now, or when one opens. The function that it returns
  /// ends that.
  func serve(_ answer: Promise<KeyUse>, with key: StoredKey, for caller: Caller) -> @Loop () -> Void {
    guard let scope = scope(key.publicKey.bytes, caller) else { return {} }
    use(scope).map(answer.fulfil)
    waiting[scope, default: []].append(answer)
    return { [self] in
      waiting[scope]?.removeAll { $0 === answer }
      if waiting[scope]?.isEmpty == true { waiting[scope] = nil }
    }
  }

  func close(for key: StoredKey) {
    for (scope, window) in windows
    where window.key.stored.owner == key.owner && scope.publicKey == key.publicKey.bytes {
      close(scope)
    }
  }

  /// Closes those for this user's keys, and those that this user opened.
  func close(of owner: Owner) {
    for (scope, window) in windows where window.key.stored.owner.isNamed(owner.name) { close(scope) }
    close(session: nil, user: owner.uid)
  }

  /// Closes those of a session, and those that its user opened outside it, as in a desktop's terminal.
  func close(session: String?, user: UInt32?) {
    for (scope, window) in windows
    where scope.session == session || user != nil && window.users.contains(user) {
      close(scope)
    }
  }

  func closeAll() { for scope in windows.keys { close(scope) } }

  private func use(_ scope: Scope) -> KeyUse? {
    guard let window = windows[scope], .now < window.end, window.uses < Self.useLimit else { return nil }
    windows[scope]?.uses += 1
    return (window.key, window.key.method.rawValue + " reused")
  }

  private func close(_ scope: Scope) { windows.removeValue(forKey: scope)?.timer.cancel() }

  /// A forwarded request has none, so it neither uses a window nor opens one.
  private func scope(_ publicKey: [UInt8], _ caller: Caller) -> Scope? {
    guard let session = caller.session, !caller.isForwarded else { return nil }
    return Scope(uid: caller.uid, session: session, publicKey: publicKey)
  }
}
