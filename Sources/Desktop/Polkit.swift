import BiodBus
import BiodEventLoop

/// polkit's one question: may this subject do this action?
@Loop package struct Polkit {
  package enum Subject {
    /// polkit sees such a client leave, and closes its prompt. But it asks the bus six times who the client is.
    case busName(String)
    case process(pid: Int32, startTime: UInt64, uid: Int32)
  }

  private static let service = RemoteObject(
    service: "org.freedesktop.PolicyKit1", path: "/org/freedesktop/PolicyKit1/Authority",
    interface: "org.freedesktop.PolicyKit1.Authority")

  package let bus: Bus

  package init(bus: Bus) { self.bus = bus }

  /// It waits for as long as polkit's prompt is open. `details` can replace that prompt's usual text.
  package func allows(_ action: String, to subject: Subject, mayPrompt: Bool, details: [String: String])
    async throws
    -> Bool
  {
    let question: [BusValue] = [
      encode(subject), .string(action), .details(details),
      .uint32(mayPrompt ? 1 : 0), .string(""),
    ]
    return try await bus.call(Self.service, "CheckAuthorization", question, patience: nil)[0][0]
      == .bool(true)
  }

  private func encode(_ subject: Subject) -> BusValue {
    switch subject {
    case .busName(let name): .tuple([.string("system-bus-name"), .properties(["name": .string(name)])])
    case .process(let pid, let start, let uid):
      .tuple([
        .string("unix-process"),
        .properties(["pid": .uint32(UInt32(clamping: pid)), "start-time": .uint64(start), "uid": .int32(uid)]
        ),
      ])
    }
  }
}
