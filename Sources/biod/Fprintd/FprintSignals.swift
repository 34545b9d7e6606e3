import Bus
import EventLoop

/// A device's signals.
@Loop final class FprintSignals {
  var object: ExportedObject?
  /// Clients whose claim was taken over, and who are still on the bus.
  var ousted: Set<String> = []

  /// Signals are broadcast, as fprintd's are. But a client that lost its claim would take the next one's
  /// match for its own, so while there is such a client they go to the claimant alone.
  func emit(_ signal: String, _ arguments: [BusValue], for peer: BusPeer) {
    object?.emit(signal, arguments, to: ousted.isEmpty ? nil : peer.name)
  }
}
