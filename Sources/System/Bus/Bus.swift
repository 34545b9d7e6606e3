import BiodCGLib
import BiodEventLoop
import BiodPosix

/// An interface on an object of some service.
package struct RemoteObject: Sendable {
  package static let bus: RemoteObject = RemoteObject(
    service: "org.freedesktop.DBus", path: "/org/freedesktop/DBus", interface: "org.freedesktop.DBus")

  package let service: String
  package let path: String
  package let interface: String

  package init(service: String, path: String, interface: String) {
    self.service = service
    self.path = path
    self.interface = interface
  }

  /// The standard interface for reading this object's properties.
  package var properties: RemoteObject {
    RemoteObject(service: service, path: path, interface: "org.freedesktop.DBus.Properties")
  }
}

/// An error with a D-Bus name: what a peer answered, or what to answer one.
package struct BusError: Error, CustomStringConvertible {
  package static let noReply: String = "org.freedesktop.DBus.Error.NoReply"

  package let name: String
  package let description: String

  package init(name: String, _ description: String) {
    self.name = name
    self.description = description
  }
}

/// A message bus, through GDBus. The connection lasts until the bus ends it.
@Loop package final class Bus {
  package struct Signal {
    package let sender: String
    package let path: String
    package let name: String
    package let arguments: BusValue
  }

  private static let callsPerUser = 12
  private static let linePerUser = 128

  let connection: OpaquePointer?
  private var callers: [UInt32: (calling: Int, inLine: Int)] = [:]
  private let changes = Condition()
  private var isClosed = false
  private var ownerWatches: [Int: @Loop (String?) -> Void] = [:]
  private var watchCount = 0

  package enum Kind {
    case system, session
  }

  package init(_ kind: Kind = .system) async throws {
    // Not `g_bus_get`, which goes on handing out the connection to a bus that has gone.
    let address = try checked {
      g_dbus_address_get_for_bus_sync(kind == .system ? G_BUS_TYPE_SYSTEM : G_BUS_TYPE_SESSION, nil, $0)
    }
    defer { g_free(address) }
    let flags = GDBusConnectionFlags(
      rawValue: G_DBUS_CONNECTION_FLAGS_AUTHENTICATION_CLIENT.rawValue
        | G_DBUS_CONNECTION_FLAGS_MESSAGE_BUS_CONNECTION.rawValue)
    connection = try await perform {
      g_dbus_connection_new_for_address(address, flags, nil, $0, $1, $2)
    } finish: {
      g_dbus_connection_new_for_address_finish($0, $1)
    }
    if kind == .system { g_dbus_connection_add_filter(connection, floodFilter, nil, nil) }
    g_dbus_connection_set_exit_on_close(connection, kind == .session ? 1 : 0)
    g_signal_connect_data(
      UnsafeMutableRawPointer(connection), "closed", unsafeBitCast(closedCallback, to: GCallback.self),
      Callback<Void>.retain { [self] in noteClosed() }, nil, GConnectFlags(rawValue: 0))
    if g_dbus_connection_is_closed(connection) != 0 { noteClosed() }
  }

  package func waitUntilClosed() async throws { try await changes.wait { isClosed } }

  /// Returns the reply's arguments as a tuple. A nil `patience` waits for as long as it takes.
  @discardableResult
  package func call(
    _ object: RemoteObject, _ method: String, _ arguments: [BusValue] = [], patience: Duration? = .seconds(1)
  ) async throws -> BusValue {
    try await call(object, method, arguments, patience, descriptors: nil)
  }

  /// Runs calls that are made for a user, a few at a time. The bus lets this process await only so many
  /// replies, and one user must not use them all up. A client that asks for no replies can send calls without
  /// end, so the line has an end too.
  package func inTurn<Value>(for uid: UInt32, _ calls: @Loop () async throws -> Value) async throws -> Value {
    guard callers[uid, default: (0, 0)].inLine < Self.linePerUser else {
      throw BusError(
        name: "org.freedesktop.DBus.Error.LimitsExceeded", "this user has too many requests waiting")
    }
    callers[uid, default: (0, 0)].inLine += 1
    defer { callers[uid]?.inLine -= 1 }
    try await changes.wait { callers[uid, default: (0, 0)].calling < Self.callsPerUser }
    callers[uid]?.calling += 1
    defer {
      callers[uid]?.calling -= 1
      changes.broadcast()
    }
    return try await calls()
  }

  /// Calls a method whose reply is one descriptor.
  package func open(_ object: RemoteObject, _ method: String, _ arguments: [BusValue]) async throws
    -> Descriptor
  {
    let slot = UnsafeMutablePointer<UnsafeMutablePointer<GUnixFDList>?>.allocate(capacity: 1)
    slot.initialize(to: nil)
    defer { slot.deallocate() }
    _ = try await call(object, method, arguments, .seconds(5), descriptors: slot)
    guard let list = slot.pointee else { throw BusError(name: "", "\(method) returned no descriptor") }
    defer { g_object_unref(list) }
    return Descriptor(owning: try checked { g_unix_fd_list_get(list, 0, $0) })
  }

  /// Hears signals from `service` until the returned closure is called. Any peer can address a signal
  /// straight to this process, so check its sender.
  @discardableResult
  package func subscribe(
    to service: String, signal name: String? = nil, about argument: String? = nil,
    _ hear: @escaping @Loop (Signal) -> Void
  ) -> @Loop () -> Void {
    let id = g_dbus_connection_signal_subscribe(
      connection, service, nil, name, nil, argument, G_DBUS_SIGNAL_FLAGS_NONE, signalCallback,
      Callback<Signal>.retain(hear), releaseCallback)
    return { [self] in g_dbus_connection_signal_unsubscribe(connection, id) }
  }

  /// Reports each new owner of `name`, or nil when it has none, until the returned closure is called.
  /// When the bus itself goes, every name loses its owner.
  @discardableResult
  package func watchOwner(of name: String, _ changed: @escaping @Loop (String?) -> Void) -> @Loop () -> Void {
    watchCount += 1
    let id = watchCount
    ownerWatches[id] = changed
    let unsubscribe = subscribe(to: RemoteObject.bus.service, signal: "NameOwnerChanged", about: name) {
      signal in
      guard signal.sender == RemoteObject.bus.service else { return }
      changed(signal.arguments[2].text.flatMap { $0.isEmpty ? nil : $0 })
    }
    return { [self] in
      ownerWatches[id] = nil
      unsubscribe()
    }
  }

  private func noteClosed() {
    // GDBus keeps the socket of a peer that has vanished.
    g_io_stream_close(g_dbus_connection_get_stream(connection), nil, nil)
    isClosed = true
    for changed in ownerWatches.values { changed(nil) }
    changes.broadcast()
  }

  private func call(
    _ object: RemoteObject, _ method: String, _ arguments: [BusValue], _ patience: Duration?,
    descriptors: UnsafeMutablePointer<UnsafeMutablePointer<GUnixFDList>?>?
  ) async throws -> BusValue {
    let milliseconds = patience.map { Int32($0 / .milliseconds(1)) } ?? .max
    var errorName: String?
    do {
      let reply = try await perform {
        g_dbus_connection_call_with_unix_fd_list(
          connection, object.service, object.path, object.interface, method,
          BusValue.tuple(arguments).variant(),
          nil, G_DBUS_CALL_FLAGS_NONE, milliseconds, nil, $0, $1, $2)
      } finish: { result, error in
        let reply = g_dbus_connection_call_with_unix_fd_list_finish(connection, descriptors, result, error)
        if let failure = error.pointee, let name = g_dbus_error_get_remote_error(failure) {
          errorName = String(cString: name)
          g_free(name)
        }
        return reply
      }
      return BusValue(taking: reply)
    } catch let error as GLibError {
      throw BusError(name: errorName ?? BusError.noReply, error.description)
    }
  }
}

private let closedCallback: @convention(c) (gpointer?, gboolean, gpointer?, gpointer?) -> Void = {
  _, _, _, data in
  Callback<Void>.call(data, ())
}

private let signalCallback: GDBusSignalCallback = { _, sender, path, _, name, arguments, data in
  guard let sender, let path, let name else { return }
  Callback<Bus.Signal>.call(
    data,
    Bus.Signal(
      sender: String(cString: sender), path: String(cString: path), name: String(cString: name),
      arguments: BusValue(arguments)))
}
