import BiodBus
import BiodEventLoop
import BiodKit
import BiodPosix

/// Starts biod-desktop's dialog, and knows whether it is there. It owns a name on the bus for as long as it is.
@Loop final class DialogProcess {
  /// How long a dialog that has been started may take before notifications stand in for it.
  private static let patience = Duration.seconds(5)

  var onChange: @Loop () -> Void = {}
  private var ownsName = false
  private var isRunning = false
  private var isStarting = false
  private var lastRestart: ContinuousClock.Instant?

  init(on bus: Bus) async throws {
    bus.watchOwner(of: WaitingRequest.dialogBusName) { [self] owner in
      (ownsName, isStarting) = (owner != nil, false)
      restart()
      onChange()
    }
    let name = BusValue.string(WaitingRequest.dialogBusName)
    ownsName = try await bus.call(.bus, "NameHasOwner", [name], patience: nil)[0] == .bool(true)
  }

  var showsRequests: Bool { ownsName || isStarting }

  /// Does nothing if it runs already, is not installed, or would have no display.
  func start() {
    let path = ThisProcess.path(ofSibling: "biod-desktop")
    let hasDisplay = ["WAYLAND_DISPLAY", "DISPLAY"].contains { ThisProcess.environment($0)?.isEmpty == false }
    guard !ownsName, !isRunning, hasDisplay, Files.exists(path) else { return }
    (isRunning, isStarting) = (true, true)
    let deadline = Loop.spawn { [self] in
      guard (try? await pause(for: Self.patience)) != nil else { return }
      isStarting = false
      onChange()
    }
    Loop.spawn { [self] in
      do {
        let status = try await ChildProcess([path, "--dialog"], input: []).status()
        if status != 0 { log("the dialog has failed") }
      } catch { log("cannot start the dialog: \(error)") }
      deadline.cancel()
      (isRunning, isStarting) = (false, false)
      restart()
      onChange()
    }
  }

  /// Once a minute at most. One that keeps failing is otherwise tried only for each new request.
  private func restart() {
    guard !ownsName, !isRunning, lastRestart.map({ $0 + .seconds(60) < .now }) ?? true else { return }
    lastRestart = .now
    start()
  }
}
