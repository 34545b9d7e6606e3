import BiodAuthorization
import BiodBus
import BiodEventLoop

/// `net.reactivated.Fprint` on the system bus: the manager, and a device for each reader.
@Loop final class FprintdService {
  nonisolated static let name = "net.reactivated.Fprint"
  nonisolated static let path = "/net/reactivated/Fprint"

  private let bus: Bus
  private let polkitBus: Bus
  private let users: BusUsers
  private let actions: BusActions
  private let runtime: String
  private var devices: [Int: FprintdDevice] = [:]
  private var clients: [String: BusClient] = [:]

  private init(bus: Bus, polkitBus: Bus, authority: Authority, runtime: String) {
    (self.bus, self.polkitBus, self.runtime) = (bus, polkitBus, runtime)
    (users, actions) = (authority.busUsers, authority.busActions)
  }

  /// The service lives as long as the objects that it exports on `bus`.
  static func start(on bus: Bus, polkitBus: Bus, authority: Authority, runtime: String) async throws
    -> FprintdService
  {
    let service = FprintdService(bus: bus, polkitBus: polkitBus, authority: authority, runtime: runtime)
    _ = try ExportedObject(on: bus, path: path + "/Manager", introspection: PackageResources.Manager_xml) {
      call throws(BusError) in
      do { return try await service.answer(call) } catch { throw FprintdError.from(error) }
    }
    authority.readers.watch(service.update)
    // A client that knows a device's path calls it as soon as the name appears.
    try await authority.readers.waitUntilFound()
    // If fprintd has the name, this joins the queue for it and takes over when fprintd ends.
    let isOwner =
      try await bus.call(.bus, "RequestName", [.string(name), .uint32(0)], patience: nil)[0] == .uint32(1)
    guard !isOwner else { return service }
    let problem = "fprintd is running and may hold the reader. Run: sudo systemctl mask --now fprintd"
    authority.problems.all.append(problem)
    bus.watchOwner(of: name) { _ in authority.problems.all.removeAll { $0 == problem } }
    return service
  }

  /// Call this once it is known who is at the machine.
  func resumeLockScreens() {
    for device in devices.values {
      Loop.spawn { [self] in try? await device.resumeLockScreen(finding: client) }
    }
  }

  private func answer(_ call: ExportedObject.Call) async throws -> [BusValue] {
    _ = client(named: call.sender)  // It will call a device next, and the bus can be naming it meanwhile.
    let paths = devices.sorted { $0.key < $1.key }.filter(\.value.isListed).map {
      BusValue.path($0.value.path)
    }
    if call.method == "GetDevices" { return [.array("o", paths)] }
    guard let first = paths.first else { throw FprintdError.noDevice }
    return [first]
  }

  private func update(_ reader: ReaderHandle) {
    if let device = devices[reader.number] { return device.readerChanged() }
    let device = FprintdDevice(reader: reader, users: users, actions: actions, runtime: runtime)
    devices[reader.number] = device
    device.signals.object = try? ExportedObject(
      on: bus, path: device.path, introspection: PackageResources.Device_xml, properties: device.properties
    ) { [self] call throws(BusError) in
      do { return try await device.answer(call, from: client(named: call.sender)) } catch {
        throw FprintdError.from(error)
      }
    }
  }

  private func client(named name: String) -> BusClient {
    let client =
      clients[name]
      ?? BusClient(name: name, on: bus, polkitBus: polkitBus, among: users) { [self] gone in
        clients[name] = nil
        for device in devices.values { device.forget(gone) }
      }
    clients[name] = client
    return client
  }
}
