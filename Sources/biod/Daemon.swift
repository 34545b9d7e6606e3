import BiodAuthorization
import BiodCTAP
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// Start-up and shut-down.
@Loop final class Daemon {
  private let state: String
  private let runtime: String
  private let folderLocks: [Descriptor]
  private let settings: DaemonSettings
  private var listeners: [String: Listener] = [:]
  private let driversSocket: String?
  private var authority: Authority?
  private let started = Condition()
  private var dispatch: VarlinkService.Dispatch? { didSet { started.broadcast() } }

  init(_ options: Options) throws {
    driversSocket = options["drivers"]
    state = options["state"] ?? "/var/lib/biod"
    runtime = options["runtime"] ?? Varlink.defaultRuntimeFolder
    settings = try DaemonSettings(path: options["config"])
    for problem in settings.problems { log(problem) }
    folderLocks = try [(state, UInt32(0o700)), (runtime, 0o755)].map { folder, mode in
      guard let lock = try Files.claimFolder(folder, mode: mode) else {
        throw Refusal(
          .unavailable, "\(folder) is in use by another biod, or given twice; stop it or choose another")
      }
      return lock
    }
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
    await authority?.close()
  }

  private func start(_ bus: Promise<SystemBus.Connections>) async throws {
    // Under systemd, clients are waiting already. They hear a heartbeat for as long as the TPM takes.
    if UnixSocket.isActivated { try open(Varlink.socketName, varlink.serve) }
    let passwordCheck = ["/proc/self/exe", "--check-password"]
    let authority = try await Authority.open(
      folder: state, settings: settings, passwordCheck: passwordCheck,
      drivers: startDrivers
    ) { unsealing in
      let early = EarlyPAMService(unsealing) { [self] in
        try await started.wait { dispatch != nil }
        return self.authority.map(PAMService.init)
      }
      try open("pam.sock", early.serve)
    } waiting: { standby in
      dispatch = { try await $0.answer(from: standby) }
      // These close each connection at once, which sends a login on to the password.
      for name in ["pam.sock", "ssh-agent.sock"] { try open(name) { _ in standby.retry() } }
      try open("ctap.sock", packetSize: HID.reportSize) { _ in standby.retry() }
      try open(Varlink.socketName, varlink.serve)
    }
    self.authority = authority
    dispatch = { call in try await call.caller.repeatingAfterStops { try await call.answer(from: authority) }
    }
    try open("pam.sock", PAMService(authority).serve)
    try open("ssh-agent.sock", SSHAgentService(keys: authority.sshKeys).serve)
    let ctap = CTAPService(
      passkeys: authority.passkeys, approval: authority.passkeyApproval,
      management: authority.passkeyManagement, device: authority.passkeyDevice)
    try open("ctap.sock", packetSize: HID.reportSize, ctap.serve)
    try open("uhid.sock", packetSize: HID.reportSize, ctap.serveDevice)
    // A bus that hangs must not delay the other services.
    let systemBus = SystemBus(authority: authority, runtime: runtime)
    await wait(atMost: .seconds(2)) { await systemBus.join(bus) }
    // This socket comes last: once it accepts, every service does.
    try open(Varlink.socketName, varlink.serve)
  }

  private func startDrivers() throws -> LinkedProcess {
    guard let driversSocket else {
      return try LinkedProcess(running: [ThisProcess.path(ofSibling: "biod-drivers")])
    }
    return LinkedProcess(on: try UnixSocket.connect(to: driversSocket, patience: 1))
  }

  private var varlink: VarlinkService {
    VarlinkService { [self] call in
      try await started.wait { dispatch != nil }
      guard let dispatch else { throw CancellationError() }
      return try await dispatch(call)
    }
  }

  private func open(
    _ name: String, packetSize: Int? = nil, _ serve: @escaping @Loop (ClientConnection) async throws -> Void
  ) throws {
    listeners[name] =
      try listeners[name] ?? Listener(path: "\(runtime)/\(name)", packetSize: packetSize, serve: serve)
    listeners[name]?.serve = serve
  }
}
