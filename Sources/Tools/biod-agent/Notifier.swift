import BiodBus
import BiodEventLoop
import BiodKit
import BiodPosix

/// Keeps one desktop notification on show for each request that waits for this user.
@Loop final class Notifier {
  private static let server = RemoteObject(
    service: "org.freedesktop.Notifications", path: "/org/freedesktop/Notifications",
    interface: "org.freedesktop.Notifications")

  private let biod = Biod()
  private let bus: Bus
  private var shown: [Int: (request: WaitingRequest, notification: UInt32)] = [:]

  init() async throws { bus = try await Bus(.session) }

  /// It outlasts restarts of the daemon and of the desktop's notification server.
  func run() async throws {
    // Anyone on the session bus could send this signal, and could as well deny the request directly.
    bus.subscribe(to: Self.server.service, signal: "ActionInvoked") { [self] signal in
      guard signal.arguments[1].text == "deny",
        let id = shown.first(where: { $0.value.notification == signal.arguments[0].number })?.key
      else { return }
      Loop.spawn { [biod] in _ = try? await biod.call(Deny(user: nil, id: id)) }
    }
    var seen: Int?
    while true {
      let list = try? await biod.call(ListRequests(user: nil, seen: seen))
      seen = list?.revision
      await show(list?.requests ?? [])
      if list == nil { try await pause(for: .seconds(2)) }
    }
  }

  private func show(_ requests: [WaitingRequest]) async {
    for (id, entry) in shown where !requests.contains(where: { $0.id == id }) {
      shown[id] = nil
      _ = try? await bus.call(Self.server, "CloseNotification", [.uint32(entry.notification)])
    }
    for request in requests where shown[request.id]?.request != request {
      do { try await notify(request) } catch { log("cannot show a notification: \(error)") }
    }
  }

  private func notify(_ request: WaitingRequest) async throws {
    var body = ([request.headline] + request.details).joined(separator: "\n")
    let capabilities = try await bus.call(Self.server, "GetCapabilities", patience: .seconds(5))[0].items
    if capabilities.contains(.string("body-markup")) {
      body = body.replacing("&", with: "&amp;").replacing("<", with: "&lt;").replacing(">", with: "&gt;")
    }
    // The summary is fixed: some servers read markup there too, though the specification says not to.
    let reply = try await bus.call(
      Self.server, "Notify",
      [
        .string("biod"), .uint32(shown[request.id]?.notification ?? 0), .string("auth-fingerprint-symbolic"),
        .string("Approval needed"), .string(body), .array("s", [.string("deny"), .string("Deny")]),
        .properties(["transient": .bool(true)]), .int32(0),
      ])
    shown[request.id] = reply[0].number.map { (request, $0) }
  }
}
