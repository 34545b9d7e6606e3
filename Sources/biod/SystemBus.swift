import BiodAuthorization
import BiodBus
import BiodEventLoop
import BiodPosix

/// Joins the system bus, to follow logind and to serve fprintd's API.
@Loop struct SystemBus {
  /// The bus delivers to each connection in order. So that no number of clients' calls can stand before an
  /// answer from logind or polkit, the daemon asks on one connection and serves on another.
  @Loop struct Connections {
    let asking: Bus
    let serving: Bus

    init() async throws {
      let second = Promise.spawn { try await Bus() }
      asking = try await Bus()
      serving = try await second.value()
    }
  }

  private static let longestPause = Duration.seconds(5)

  let authority: Authority
  let runtime: String

  /// Returns once both are under way, or there is no bus yet. It joins one that starts later, or starts again.
  func join(_ connecting: Promise<Connections>) async {
    guard let bus = try? await connecting.value() else {
      authority.doWithoutLogind()
      Loop.spawn { await joinNext() }
      return
    }
    await join(bus)
  }

  private func join(_ bus: Connections) async {
    let following = Loop.spawn { await authority.followLogind(on: bus.asking) }
    var problem: String?
    var service: FprintdService?
    do {
      service = try await FprintdService.start(
        on: bus.serving, polkitBus: bus.asking, authority: authority, runtime: runtime)
    } catch {
      problem = "Desktops cannot reach biod: \(error)"
      log("not serving fprintd's API: \(error)")
    }
    if let problem { authority.problems.all.append(problem) }
    await following.value
    service?.resumeLockScreens()
    Loop.spawn { [problem] in
      try? await bus.serving.waitUntilClosed()
      log("the system bus has gone; waiting for it to return")
      authority.problems.all.removeAll { $0 == problem }
      await joinNext()
    }
  }

  private func joinNext() async {
    var delay = Duration.milliseconds(50)
    while (try? await pause(for: delay)) != nil {
      if let bus = try? await Connections() { return await join(bus) }
      delay = min(delay * 2, Self.longestPause)
    }
  }
}
