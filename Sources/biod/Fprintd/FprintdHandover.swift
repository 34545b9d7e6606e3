import BiodPosix

/// A lock screen's verification, noted in the runtime folder while it runs, so that the next daemon takes it up.
/// hyprlock asks only once, and does not notice that the daemon has been restarted.
struct FprintdHandover {
  let folder: String
  let device: Int

  private var path: String { "\(folder)/lock-screen-\(device)" }

  /// `client` is a unique name on the bus.
  func note(client: String, user: String, finger: String) {
    erase()
    try? Files.create(path, holding: Array([client, user, finger].joined(separator: "\0").utf8))
  }

  func erase() { Files.remove(path) }

  func take() -> (client: String, user: String, finger: String)? {
    defer { erase() }
    let fields = (try? Files.text(path))?.split(separator: "\0", omittingEmptySubsequences: false).map(
      String.init)
    return fields.flatMap { $0.count == 3 ? ($0[0], $0[1], $0[2]) : nil }
  }
}
