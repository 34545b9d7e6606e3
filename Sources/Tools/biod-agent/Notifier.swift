import BiodBus
import BiodEventLoop
import BiodKit
import BiodPosix
import BiodRequestStory
import BiodTranslation

/// Keeps one desktop notification on show for each request that it is given.
@Loop final class Notifier {
  private static let server = RemoteObject(
    service: "org.freedesktop.Notifications", path: "/org/freedesktop/Notifications",
    interface: "org.freedesktop.Notifications")

  private let bus: Bus
  private var shown: [Int: (text: String, notification: UInt32)] = [:]
  private var stories: [Int: RequestStory] = [:]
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
    stories = stories.filter { id, _ in wanted.contains { $0.id == id } }
    for request in wanted {
      let story = if let told = stories[request.id] { told } else { await RequestStory.find(for: request) }
      stories[request.id] = story
      let text = (story.lines + [request.howToAnswer.translated()]).joined(separator: "\n")
      guard shown[request.id]?.text != text else { continue }
      do { try await notify(request, saying: text) } catch {
        logThinned("cannot show a notification: \(error)")
      }
    }
  }

  private func notify(_ request: WaitingRequest, saying text: String) async throws {
    var body = text
    let capabilities = try await bus.call(Self.server, "GetCapabilities", patience: .seconds(5))[0].items
    if capabilities.contains(.string("body-markup")) {
      body = body.replacing("&", with: "&amp;").replacing("<", with: "&lt;").replacing(">", with: "&gt;")
    }
    // "default" is a click on the notification itself.
    let listen = translate("Use Finger")
    let picking = request.reader?.isPaused == true ? ["default", listen, "listen", listen] : []
    // The summary is fixed: some servers read markup there too, though the specification says not to.
    let reply = try await bus.call(
      Self.server, "Notify",
      [
        .string("biod"), .uint32(shown[request.id]?.notification ?? 0), .string("auth-fingerprint-symbolic"),
        .string(translate("Approval Needed")), .string(body),
        .array("s", (picking + ["deny", translate("Deny")]).map(BusValue.string)),
        .properties(["transient": .bool(true)]), .int32(0),
      ])
    shown[request.id] = reply[0].number.map { (text, $0) }
  }
}

extension RequestStory {
  fileprivate var lines: [String] {
    [headline] + facts.map { translate("\($0.name): \($0.value)") }
      + [claim].compactMap { $0.map { translate("It says: \($0)") } }
  }
}

extension WaitingRequest {
  fileprivate var howToAnswer: Phrase {
    let command = "biodctl approve \(id)"
    if let obstacle { return obstacle + Phrase("To approve it another way, run: \(command)") }
    guard let reader else { return Phrase("Waiting for the fingerprint reader") }
    if reader.isPaused { return reader.phrase + Phrase("To listen again, run: \(command)") }
    guard reader.event == .touch else { return reader.phrase }
    return approvable
      ? Phrase("Touch the reader to allow it, or run: \(command)") : Phrase("Touch the reader to allow it.")
  }
}
