import AuthCore
import BiodProtocol
import BiometricBridge
import Bus
import EventLoop
import Posix

/// Start-up and shut-down.
@Loop final class Daemon {
  private let runtime: String
  private let folderLocks: [Descriptor]
  private let authority: Authority

  init(_ options: Options) throws {
    let state = options["state"] ?? "/var/lib/biod"
    runtime = options["runtime"] ?? Varlink.defaultRuntimeFolder
    let settings = try Settings(path: options["config"])
    for problem in settings.problems { log(problem) }
    folderLocks = try [(state, UInt32(0o700)), (runtime, 0o755)].map { folder, mode in
      guard let lock = try Files.claimFolder(folder, mode: mode) else {
        throw Refusal(
          .unavailable, "\(folder) is in use by another biod, or given twice; stop it or choose another")
      }
      return lock
    }
    authority = Authority(
      store: try Store(folder: state, clock: Timestamp.now), settings: settings, clock: Timestamp.now)
  }

  /// Serves until SIGTERM.
  func run() async throws {
    let stop = Promise<Void>()
    Watch.termination { stop.fulfil(()) }
    ThisProcess.raiseDescriptorLimit()
    let pam = try Listener(path: runtime + "/pam.sock", serve: PAMDoor(authority: authority).serve)

    // A bus that hangs must not keep the other doors shut.
    await wait(atMost: .seconds(2), for: joinBus)

    // This socket comes last: once it accepts, every door does.
    let varlink = try Listener(
      path: runtime + "/" + Varlink.socketName, serve: VarlinkDoor(authority: authority).serve)
    try await stop.value()
    varlink.close()
    pam.close()
    await wait(atMost: .seconds(1), for: authority.readers.close)
  }

  private func joinBus() async {
    guard let bus = try? await Bus() else { return authority.seat.doWithoutLogind() }
    let following = Loop.spawn { [authority] in await authority.seat.follow(bus) }
    do { try await FprintDoor.open(on: bus, authority: authority) } catch {
      authority.problems.append("Desktops cannot reach biod: \(error)")
      log("not serving fprintd's API: \(error)")
    }
    await following.value
  }
}
