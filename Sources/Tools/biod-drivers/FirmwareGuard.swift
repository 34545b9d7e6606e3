import BiodDriverProtocol
import BiodEventLoop
import BiodPosix

/// Keeps the drivers' process alive while a driver may be writing firmware, since a reader that is cut off then
/// may never work again. libfprint does not say when that is. Drivers do it while the readers are being found,
/// or when a reader is first opened, and Broadcom's takes five minutes.
@Loop final class FirmwareGuard {
  private typealias State = (writers: Int, isExiting: Bool)

  private let link: DriverLink
  private let state = Lock<State>((0, false))

  init(telling link: DriverLink) { self.link = link }

  /// systemd sends SIGHUP. The daemon cannot signal another user's process, and hangs up instead. A thread of its own
  /// waits for that, since a driver may have hung the loop.
  func exitWhenToldTo() {
    Watch.hangUp(exit)
    try? startThread { [state] in
      UnixSocket.waitForHangUp(.input)
      Self.change(state) { $0.isExiting = true }
    }
  }

  /// Until the matching `end`, the daemon does not end this process, and nor does the daemon's death.
  func begin() {
    Self.change(state) { $0.writers += 1 }
    ThisProcess.outliveParent()
    link.send(DriverMessage(.firmwareBegins))
  }

  func end() {
    Self.change(state) { $0.writers -= 1 }
    guard state.withLock({ $0.writers == 0 }) else { return }
    ThisProcess.endOnlyWithParent()
    link.send(DriverMessage(.firmwareEnds))
  }

  /// For work whose end nothing reports. A driver that writes firmware while it probes keeps the loop busy.
  func coverUntilIdle() {
    begin()
    Loop.spawn { [self] in
      try? await giveWay()
      end()
    }
  }

  /// Takes no more calls, and exits as soon as that is safe.
  func exit() {
    link.send(DriverMessage(.leaving))
    link.stop()
    Self.change(state) { $0.isExiting = true }
  }

  private nonisolated static func change(_ state: Lock<State>, _ body: (inout State) -> Void) {
    state.withLock {
      body(&$0)
      if $0.isExiting, $0.writers == 0 { ThisProcess.exitAtOnce(0) }
    }
  }
}
