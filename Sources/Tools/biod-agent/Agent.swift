import BiodBus
import BiodEventLoop
import BiodKit
import BiodPosix

/// Sees that each waiting request is shown once: in the dialog if that will show it, or else as a notification.
@Loop final class Agent {
  private static let busName = "org.biod.Agent"

  private let bus: Bus
  private let dialog: DialogProcess
  private let notifier: Notifier
  private var requests: [WaitingRequest] = []

  init() async throws {
    bus = try await Bus(.session)
    dialog = try await DialogProcess(on: bus)
    notifier = Notifier(on: bus)
  }

  /// It outlasts restarts of the daemon, the dialog and the desktop's notification server.
  func run() async throws {
    try await replaceEarlierAgent()
    dialog.onChange = { [self] in notify() }
    dialog.start()
    try await Biod().watchRequests(retryingAfter: pause) { waiting in
      let known = Set(requests.map(\.id))
      requests = waiting
      if waiting.contains(where: { !$0.ownPrompt && !known.contains($0.id) }) { dialog.start() }
      notify()
    }
  }

  private func notify() {
    notifier.show(requests.filter { $0.isStateKnown && ($0.ownPrompt || !dialog.showsRequests) })
  }

  /// A session may start this from systemd and from autostart. The later one stays, since the earlier may be
  /// left from another session, with its display.
  private func replaceEarlierAgent() async throws {
    bus.subscribe(to: RemoteObject.bus.service, signal: "NameLost", about: Self.busName) { [notifier] _ in
      Loop.spawn {
        await notifier.closeAll()
        ThisProcess.exit(0)
      }
    }
    let (allowReplacement, replaceExisting): (UInt32, UInt32) = (1, 2)
    try await bus.call(
      .bus, "RequestName", [.string(Self.busName), .uint32(allowReplacement | replaceExisting)], patience: nil
    )
  }
}
