import BiodEventLoop
import BiodPosix

/// Keeps the drivers' process running. One that ends is replaced at once, unless the last ended unused too.
@Loop final class Drivers {
  /// How long requests wait for a new process to find the readers.
  private static let searchTime = Duration.seconds(10)
  /// A process that lives this long has started well.
  private static let steadyTime = Duration.seconds(120)
  private static let longestPause = Duration.seconds(300)

  private(set) var problem: String?
  private let startProcess: Readers.StartDrivers
  private(set) var process: DriverProcess?
  private var running: Task<Void, Never>?
  private var isStopping = false
  private var found: @Loop (ReaderDevice) -> Void = { _ in }
  private var searched: @Loop () -> Void = {}

  init(_ startProcess: @escaping Readers.StartDrivers) { self.startProcess = startProcess }

  /// Whether a driver is taking long over what may be the writing of firmware.
  var isSlowToStart: Bool { process?.firmwareBegan.map { $0 + Self.searchTime <= .now } ?? false }

  /// `searched` is called each time that no more readers are worth waiting for.
  func start(found: @escaping @Loop (ReaderDevice) -> Void, searched: @escaping @Loop () -> Void) {
    (self.found, self.searched) = (found, searched)
    var launched = Result(catching: launch)
    running = Loop.spawn { [self] in
      var delay = Duration.zero
      while true {
        let began = ContinuousClock.now
        let fault = await waitForEnd(of: launched)
        guard !isStopping else { return }
        if let fault { logThinned("\(fault); starting the drivers again") }
        if process?.startedWell == true || began + Self.steadyTime < .now { delay = .zero }
        process = nil
        if delay > .zero {
          problem = "The readers' drivers keep failing: \(fault ?? "they exit"). See: journalctl -u 'biod*'"
          searched()
          guard (try? await pause(for: delay)) != nil else { return }
        }
        delay = min(max(delay * 2, .seconds(1)), Self.longestPause)
        launched = Result(catching: launch)
      }
    }
  }

  /// Returns once the process has let go of the readers. One that may be writing firmware is left to exit by
  /// itself. Under systemd the next one waits for it, and so does powering off.
  func stop() async {
    isStopping = true
    if isSlowToStart { log("leaving the drivers to finish, since one may be writing firmware") }
    guard process?.firmwareBegan == nil else { return }
    if let process { process.end(because: nil) } else { running?.cancel() }
    await running?.value
  }

  private func launch() throws -> DriverProcess {
    let launched = DriverProcess(try startProcess(), found: found) { [self] in
      problem = nil
      searched()
    }
    process = launched
    return launched
  }

  /// Returns what went wrong.
  private func waitForEnd(of launched: Result<DriverProcess, any Error>) async -> String? {
    let process: DriverProcess
    do { process = try launched.get() } catch { return "the drivers did not start: \(error)" }
    let timer = Loop.spawn { [searched] in
      guard (try? await pause(for: Self.searchTime)) != nil, !process.isEnumerated else { return }
      log("going on without a reader whose driver is still starting")
      searched()
    }
    defer { timer.cancel() }
    return await process.waitUntilEnded()
  }
}
