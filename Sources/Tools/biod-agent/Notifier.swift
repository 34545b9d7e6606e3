import BiodBus
import BiodEventLoop
import BiodKit
import BiodPosix

/// Keeps one desktop notification on show for each request that it is given.
@Loop final class Notifier {
  private static let server = RemoteObject(
    service: "org.freedesktop.Notifications", path: "/org/freedesktop/Notifications",
    interface: "org.freedesktop.Notifications")

  private let bus: Bus
  private var shown: [Int: (text: String, notification: UInt32)] = [:]
  private var wanted: [WaitingRequest] = []
  private let updating = Gate()

  init(on bus: Bus) {
    self.bus = bus
    // Anyone on the session bus could send this signal, and could as well call the daemon directly.
    bus.subscribe(to: Self.server.service, signal: "ActionInvoked") { [self] signal in
      guard let id = shown.first(where: { $0.value.notification == signal.arguments[0].number })?.key else {
        return
      }
      switch signal.arguments[1].text {
      case "deny": Loop.spawn { _ = try? await Biod().call(Deny(user: nil, id: id)) }
      case "default", "listen": Loop.spawn { _ = try? await Biod().call(Pick(user: nil, id: id)) }
      default: break
      }
    }
  }

  func show(_ requests: [WaitingRequest]) {
    wanted = requests
    Loop.spawn { [self] in try? await updating.pass(update) }
  }

  func closeAll() async {
    wanted = []
    try? await updating.pass(update)
  }

  private func update() async {
    for (id, entry) in shown where !wanted.contains(where: { $0.id == id }) {
      shown[id] = nil
      _ = try? await bus.call(Self.server, "CloseNotification", [.uint32(entry.notification)])
    }
    for request in wanted where shown[request.id]?.text != request.text {
      do { try await notify(request) } catch { logThinned("cannot show a notification: \(error)") }
    }
  }

  private func notify(_ request: WaitingRequest) async throws {
    var body = request.text
    let capabilities = try await bus.call(Self.server, "GetCapabilities", patience: .seconds(5))[0].items
    if capabilities.contains(.string("body-markup")) {
      body = body.replacing("&", with: "&amp;").replacing("<", with: "&lt;").replacing(">", with: "&gt;")
    }
    // "default" is a click on the notification itself.
    let picking = request.reader?.isPaused == true ? ["default", "Use Finger", "listen", "Use Finger"] : []
    // The summary is fixed: some servers read markup there too, though the specification says not to.
    let reply = try await bus.call(
      Self.server, "Notify",
      [
        .string("biod"), .uint32(shown[request.id]?.notification ?? 0), .string("auth-fingerprint-symbolic"),
        .string("Approval needed"), .string(body),
        .array("s", (picking + ["deny", "Deny"]).map(BusValue.string)),
        .properties(["transient": .bool(true)]), .int32(0),
      ])
    shown[request.id] = reply[0].number.map { (request.text, $0) }
  }
}

extension WaitingRequest {
  fileprivate var text: String { ([headline] + details).joined(separator: "\n") }
}
