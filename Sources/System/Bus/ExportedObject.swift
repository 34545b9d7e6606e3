import BiodCGLib
import BiodEventLoop

/// One interface of ours at one path. GDBus checks each call against the introspection data first.
@Loop package final class ExportedObject {
  package struct Call: Sendable {
    package let sender: String
    package let method: String
    package let arguments: BusValue
  }

  fileprivate enum Event {
    case call(Call, invocation: OpaquePointer?)
    case read(property: String, into: UnsafeMutablePointer<OpaquePointer?>)
  }

  private let path: String
  private let bus: Bus
  private let interface: String
  private let properties: @Loop () -> [String: BusValue]
  private var announced: [String: BusValue]

  /// `answer` returns the reply's arguments, or throws a `BusError`.
  package init(
    on bus: Bus, path: String, introspection: [UInt8],
    properties: @escaping @Loop () -> [String: BusValue] = { [:] },
    answer: @escaping @Loop (Call) async throws(BusError) -> [BusValue]
  ) throws {
    let node = try checked {
      g_dbus_node_info_new_for_xml(String(decoding: introspection, as: UTF8.self), $0)
    }
    defer { g_dbus_node_info_unref(node) }
    let info = node?.pointee.interfaces.pointee
    self.bus = bus
    self.path = path
    self.properties = properties
    interface = info.map { String(cString: $0.pointee.name) } ?? ""
    announced = properties()
    let data = Callback<Event>.retain { event in
      switch event {
      case .read(let name, let slot): slot.pointee = properties()[name]?.variant()
      case .call(let call, let invocation):
        Loop.spawn {
          do throws(BusError) {
            g_dbus_method_invocation_return_value(
              invocation, BusValue.tuple(try await answer(call)).variant())
          } catch {
            g_dbus_method_invocation_return_dbus_error(invocation, error.name, error.description)
          }
        }
      }
    }
    var table = GDBusInterfaceVTable()
    table.method_call = methodCallback
    table.get_property = propertyCallback
    _ = try checked {
      g_dbus_connection_register_object(bus.connection, path, info, &table, data, releaseCallback, $0)
    }
  }

  /// Sends a signal to one peer, or with a nil `peer` to all who listen.
  package func emit(_ signal: String, _ arguments: [BusValue], to peer: String?) {
    emit(signal, arguments, on: interface, to: peer)
  }

  /// Announces the properties whose values are not those last announced.
  package func announceChanges() {
    let current = properties()
    let changed = current.filter { announced[$0.key] != $0.value }
    announced = current
    guard !changed.isEmpty else { return }
    emit(
      "PropertiesChanged", [.string(interface), .properties(changed), .array("s", [])],
      on: "org.freedesktop.DBus.Properties")
  }

  private func emit(_ signal: String, _ arguments: [BusValue], on interface: String, to peer: String? = nil) {
    g_dbus_connection_emit_signal(
      bus.connection, peer, path, interface, signal, BusValue.tuple(arguments).variant(), nil)
  }
}

private let methodCallback: GDBusInterfaceMethodCallFunc = {
  _, sender, _, _, method, arguments, invocation, data in
  guard let sender, let method else { return }
  let call = ExportedObject.Call(
    sender: String(cString: sender), method: String(cString: method), arguments: BusValue(arguments))
  Callback<ExportedObject.Event>.call(data, .call(call, invocation: invocation))
}

private let propertyCallback: GDBusInterfaceGetPropertyFunc = { _, _, _, _, name, _, data in
  var value: OpaquePointer?
  guard let name else { return nil }
  withUnsafeMutablePointer(to: &value) {
    Callback<ExportedObject.Event>.call(data, .read(property: String(cString: name), into: $0))
  }
  return value
}
