import Bus
import EventLoop
import Posix

/// The daemon's place on the system bus: following logind, and serving fprintd's API.
@Loop struct SystemBus {
  private static let longestPause = Duration.seconds(10)

  let authority: Authority

  /// Returns once both are under way. If the bus then restarts, they are taken up on the new one.
  func join(_ bus: Bus) async {
    let following = Loop.spawn { await authority.seat.follow(Logind(bus: bus)) }
    var problem: String?
    do { try await FprintDoor.open(on: bus, authority: authority) } catch {
      problem = "Desktops cannot reach biod: \(error)"
      log("not serving fprintd's API: \(error)")
    }
    if let problem { authority.problems.append(problem) }
    await following.value
    Loop.spawn { [problem] in
      guard let next = try? await successor(of: bus) else { return }
      authority.problems.removeAll { $0 == problem }
      await join(next)
    }
  }

  private func successor(of bus: Bus) async throws -> Bus {
    try await bus.waitUntilClosed()
    log("the system bus has gone; waiting for it to return")
    var delay = Duration.milliseconds(50)
    while true {
      try await pause(for: delay)
      if let next = try? await Bus() { return next }
      delay = min(delay * 2, Self.longestPause)
    }
  }
}
