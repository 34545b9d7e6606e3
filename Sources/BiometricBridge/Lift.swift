import BiodEventLoop

// Knowing that a finger has left a reader. A chip answers again and again under a finger that stays, and many
// cannot say whether one is on them. So these listen, and throw away what they hear.
extension Reader {
  /// How long a reader that reports contact must feel nothing for the finger to count as lifted.
  static let quietTime = Duration.milliseconds(300)
  /// The same for any other reader, which shows a finger only by answering. A chip takes about 750 ms for that.
  private static let answerTime = Duration.seconds(1)
  /// How long after a request the reader is looked at again. By then nearly every finger has gone.
  private static let watchDelay = Duration.seconds(10)
  /// Listening heats a reader. For a finger that stays longer than this, the next request watches.
  private static let watchTime = Duration.seconds(10)

  /// Between two tries of one request a finger that stays costs only a miss, so `isRetry` waits less.
  func waitForLift(_ gallery: [Print], isRetry: Bool = false) async throws {
    try await device.open()  // That must not count as time without a finger.
    var wasFelt = true
    while wasFelt {
      let before = contacts
      wasFelt = false
      do {
        try await withDeadline(isRetry || contacts > 0 ? Self.quietTime : Self.answerTime) { [device] in
          try await device.listen(for: gallery) { _ in wasFelt = true }
        }
      } catch is TimedOut {}
      try Task.checkCancellation()
      wasFelt = wasFelt || contacts != before
    }
    // The shorter wait proves nothing of a reader that shows a finger only by answering.
    device.mayHoldFinger = isRetry && contacts == 0 && device.mayHoldFinger
  }

  /// Sees the lift after a request has ended, so that a later request need not wait to see it.
  func watchForLift() {
    let gallery = device.lastGallery
    device.lastGallery = []
    guard device.mayHoldFinger, isPresent, !isAsleep, !gallery.isEmpty else { return }
    liftWatch?.cancel()
    liftWatch = Loop.spawn { [self] in
      guard (try? await pause(for: Self.watchDelay)) != nil else { return }
      hold()
      try? await withDeadline(Self.watchTime) { [self] in
        try await useInTurn { _ in try await waitForLift(gallery) }
      }
      device.lastGallery = []
      try? await release()
    }
  }
}
