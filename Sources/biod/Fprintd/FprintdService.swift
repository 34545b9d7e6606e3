import BiodProtocol
import BiometricBridge
import Bus
import EventLoop

/// `net.reactivated.Fprint` on the system bus: the manager, and a device for each reader.
@Loop final class FprintDoor {
  nonisolated static let name = "net.reactivated.Fprint"
  nonisolated static let path = "/net/reactivated/Fprint"

  private let bus: Bus
  private let polkit: Polkit
  private let authority: Authority
  private var devices: [Int: FprintDevice] = [:]
  private var peers: [String: BusPeer] = [:]

  private init(bus: Bus, polkit: Polkit) {
    self.bus = bus
    self.polkit = polkit
    authority = polkit.authority
  }

  /// The bus keeps the door, through the objects that it exports.
  static func open(on bus: Bus, polkit: Polkit) async throws {
    let (door, authority) = (FprintDoor(bus: bus, polkit: polkit), polkit.authority)
    _ = try ExportedObject(on: bus, path: path + "/Manager", introspection: PackageResources.Manager_xml) {
      call throws(BusError) in
      do { return try await door.answer(call) } catch { throw FprintError.from(error) }
    }
    authority.readers.onChange = door.update
    for reader in authority.readers.known { door.update(reader) }
    // If fprintd has the name, this joins the queue for it and takes over when fprintd ends.
    let isOwner =
      try await bus.call(.bus, "RequestName", [.string(name), .uint32(0)], patience: nil)[0] == .uint32(1)
    guard !isOwner else { return }
    let problem = "fprintd is running and may hold the reader. Run: sudo systemctl mask --now fprintd"
    authority.problems.append(problem)
    bus.watchOwner(of: name) { _ in authority.problems.removeAll { $0 == problem } }
  }

  private func answer(_ call: ExportedObject.Call) async throws -> [BusValue] {
    _ = peer(named: call.sender)  // It will call a device next, and the bus can be naming it meanwhile.
    try await authority.readers.waitUntilFound()
    let paths = devices.sorted { $0.key < $1.key }.filter(\.value.isListed).map {
      BusValue.path($0.value.path)
    }
    if call.method == "GetDevices" { return [.array("o", paths)] }
    guard let first = paths.first else { throw FprintError.noDevice }
    return [first]
  }

  private func update(_ reader: Reader) {
    if let device = devices[reader.number] { return device.readerChanged() }
    let device = FprintDevice(
      reader: reader, authority: authority, polkit: polkit)
    devices[reader.number] = device
    device.signals.object = try? ExportedObject(
      on: bus, path: device.path, introspection: PackageResources.Device_xml, properties: device.properties
    ) { [self] call throws(BusError) in
      do { return try await device.answer(call, from: peer(named: call.sender)) } catch {
        throw FprintError.from(error)
      }
    }
  }

  private func peer(named name: String) -> BusPeer {
    let peer =
      peers[name]
      ?? BusPeer(name: name, on: bus) { [self] gone in
        peers[name] = nil
        for device in devices.values { device.forget(gone) }
      }
    peers[name] = peer
    return peer
  }
}
