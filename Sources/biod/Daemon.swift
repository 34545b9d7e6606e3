import AuthCore
import BiodProtocol
import BiometricBridge
import EventLoop
import Posix

/// Start-up and shut-down.
@Loop final class Daemon {
  private let runtime: String
  private let folderLocks: [Descriptor]
  private let settings: Settings
  private let keyFile: MasterKeyFile
  private var listeners: [String: Listener] = [:]
  private var authority: Authority?
  private let started = Condition()
  private var dispatch: VarlinkDoor.Dispatch? { didSet { started.broadcast() } }

  init(_ options: Options) throws {
    let state = options["state"] ?? "/var/lib/biod"
    runtime = options["runtime"] ?? Varlink.defaultRuntimeFolder
    settings = try Settings(path: options["config"])
    for problem in settings.problems { log(problem) }
    folderLocks = try [(state, UInt32(0o700)), (runtime, 0o755)].map { folder, mode in
      guard let lock = try Files.claimFolder(folder, mode: mode) else {
        throw Refusal(
          .unavailable, "\(folder) is in use by another biod, or given twice; stop it or choose another")
      }
      return lock
    }
    keyFile = MasterKeyFile(folder: state, tpm: TPM(device: settings.tpm))
  }

  /// Serves until SIGTERM.
  func run() async throws {
    let stop = Promise<Void>()
    Watch.termination { stop.fulfil(()) }
    ThisProcess.raiseDescriptorLimit()
    // GDBus connects on a thread of its own, while this one opens the store.
    let bus = Promise.spawn { try await SystemBus.Connections() }
    Loop.spawn { [self] in do { try await start(bus) } catch { stop.fail(error) } }
    try await stop.value()
    for listener in listeners.values { listener.close() }
    if let authority {
      await wait(atMost: .seconds(1), for: authority.readers.close)
      try? authority.store.flushToMainFile()
    }
  }

  private func start(_ bus: Promise<SystemBus.Connections>) async throws {
    // Under systemd, clients are waiting already. They hear a heartbeat for as long as the TPM takes.
    if UnixSocket.isActivated { try open(Varlink.socketName, varlink.serve) }
    try? Files.removeTree(Scratch.path(in: keyFile.folder))
    let store: Store
    do { store = try await keyFile.openStore(mayCreate: true) } catch let fault as MasterKeyFile.Unavailable {
      let standby = Standby(keyFile: keyFile, fault: fault)
      dispatch = standby.answer
      for name in ["pam.sock", "ssh-agent.sock"] { try open(name, standby.turnAway) }
      try open(Varlink.socketName, varlink.serve)
      store = try await standby.store()
    }
    let authority = Authority(store: store, keyFile: keyFile, settings: settings, clock: Timestamp.now)
    self.authority = authority
    dispatch = { call in
      try await call.caller.repeatingAfterStops(VarlinkMethods(authority: authority, call: call).answer)
    }
    try open("pam.sock", PAMDoor(authority: authority).serve)
    try open("ssh-agent.sock", SSHDoor(authority: authority).serve)
    // A bus that hangs must not keep the other doors shut.
    await wait(atMost: .seconds(2)) { await SystemBus(authority: authority).join(bus) }
    // This socket comes last: once it accepts, every door does.
    try open(Varlink.socketName, varlink.serve)
  }

  private var varlink: VarlinkDoor {
    VarlinkDoor { [self] call in
      try await started.wait { dispatch != nil }
      guard let dispatch else { throw CancellationError() }
      return try await dispatch(call)
    }
  }

  private func open(_ name: String, _ serve: @escaping @Loop (Connection) async throws -> Void) throws {
    listeners[name] = try listeners[name] ?? Listener(path: "\(runtime)/\(name)", serve: serve)
    listeners[name]?.serve = serve
  }
}
