import BiodEventLoop
import BiodPosix

/// Keeps the drivers' process alive while a driver may be writing firmware, since a reader that is cut off then
/// may never work again. libfprint does not say when that is. Drivers do it while the readers are being found,
/// or when a reader is first opened, and Broadcom's takes five minutes.
@Loop final class FirmwareGuard {
  private let link: DriverLink
  private var writers = 0
  private var isExiting = false

  init(telling link: DriverLink) { self.link = link }

  /// Until the matching `end`, the daemon does not kill this process, and nor does the daemon's death.
  func begin() {
    writers += 1
    ThisProcess.outliveParent()
    link.send(DriverMessage(.firmwareBegins))
  }

  func end() {
    writers -= 1
    guard writers == 0 else { return }
    if isExiting { ThisProcess.exitAtOnce(0) }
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
    link.flush()
    link.stop()
    isExiting = true
    if writers == 0 { ThisProcess.exitAtOnce(0) }
  }
}
