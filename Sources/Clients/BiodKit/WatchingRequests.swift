extension Biod {
  /// Calls `changed` with the waiting requests at each change, until `pause` throws. While there is no daemon,
  /// nothing waits.
  package func watchRequests(
    asDialog: Bool = false, retryingAfter pause: @Sendable (Duration) async throws -> Void,
    _ changed: ([WaitingRequest]) async -> Void
  ) async throws {
    var seen: Int?
    while true {
      let list = try? await call(ListRequests(user: user, seen: seen, dialog: asDialog))
      let hasJustGone = seen != nil
      seen = list?.revision
      await changed(list?.requests ?? [])
      // A daemon that restarts is back at once, and its socket holds the call until then.
      if list == nil { try await pause(hasJustGone ? .milliseconds(200) : .seconds(2)) }
    }
  }
}
