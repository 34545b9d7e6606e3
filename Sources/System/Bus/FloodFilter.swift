import BiodCGLib
import BiodPosix

// GDBus reads the bus on a thread of its own, and queues every message for the loop, however many and large.
// This filter runs on that thread, and refuses calls that would delay other users.

/// How many calls a client may make before the loop has next been idle.
private let callsPerRound = 64
/// Of a call's arguments. The longest that biod takes is a user's name.
private let sizeLimit: gsize = 1024

/// By the client's name on the bus.
private let callsThisRound = Lock<[String: Int]>([:])

let floodFilter: GDBusMessageFilterFunction = { connection, message, isIncoming, _ in
  guard isIncoming != 0, let sender = g_dbus_message_get_sender(message).map(String.init(cString:)),
    sender != RemoteObject.bus.service
  else { return message }
  switch g_dbus_message_get_message_type(message) {
  case G_DBUS_MESSAGE_TYPE_SIGNAL:
    // Anyone may address a signal to this process. All that it listens for are broadcast.
    if g_dbus_message_get_destination(message) == nil { return message }
  case G_DBUS_MESSAGE_TYPE_METHOD_CALL:
    let isSmall = g_dbus_message_get_body(message).map { g_variant_get_size($0) <= sizeLimit } ?? true
    if isSmall, admitCall(from: sender) { return message }
    refuse(
      message, on: connection,
      isSmall ? "Too many calls at once" : "The arguments may be \(sizeLimit) bytes at most")
  default: return message
  }
  g_object_unref(UnsafeMutableRawPointer(message))
  return nil
}

private func admitCall(from sender: String) -> Bool {
  callsThisRound.withLock { calls in
    if calls.isEmpty { g_idle_add(endRound, nil) }
    calls[sender, default: 0] += 1
    return calls[sender, default: 0] <= callsPerRound
  }
}

private let endRound: GSourceFunc = { _ in
  callsThisRound.withLock { $0 = [:] }
  return 0
}

private func refuse(_ call: OpaquePointer?, on connection: OpaquePointer?, _ reason: String) {
  guard g_dbus_message_get_flags(call).rawValue & G_DBUS_MESSAGE_FLAGS_NO_REPLY_EXPECTED.rawValue == 0 else {
    return
  }
  let reply = g_dbus_message_new_method_error_literal(
    call, "org.freedesktop.DBus.Error.LimitsExceeded", reason)
  g_dbus_connection_send_message(connection, reply, G_DBUS_SEND_MESSAGE_FLAGS_NONE, nil, nil)
  g_object_unref(UnsafeMutableRawPointer(reply))
}
