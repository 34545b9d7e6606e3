import BiodAuthorization
import BiodBus
import BiodEventLoop

/// A device's signals.
@Loop final class FprintdSignals {
  var object: ExportedObject?
  /// Clients whose claim was taken over, and who are still on the bus.
  var preempted: Set<String> = []

  /// Signals are broadcast, as fprintd's are. But a client that lost its claim would take the next one's
  /// match for its own, so while there is such a client they go to the claimant alone.
  func emit(_ signal: String, _ arguments: [BusValue], for client: BusClient) {
    object?.emit(signal, arguments, to: preempted.isEmpty ? nil : client.name)
  }
}
