import BiodEventLoop
import BiodPosix

/// libfprint hears of USB readers as they come, but looks for the others only once. This watches for their devices.
@Loop final class LateReaders {
  private var devices = LateReaders.devices()

  /// Calls `appeared` when another search might find another reader.
  func watch(hasReader: @escaping @Loop () -> Bool, appeared: @escaping @Loop () -> Void) throws {
    let changes = try FolderChanges(in: "/dev")
    _ = Watch(changes.descriptor, for: .readable) { [self] in
      changes.clear()
      let before = devices
      devices = Self.devices()
      let new = devices.subtracting(before)
      // Elan's SPI readers also need their touchpad's hidraw device, but every keyboard brings one of those.
      let mayBeTouchpad =
        new.contains { $0.hasPrefix("hidraw") } && devices.contains(where: Self.mayBeReader) && !hasReader()
      if mayBeTouchpad || new.contains(where: Self.mayBeReader) { appeared() }
    }
  }

  private static func devices() -> Set<String> { Set((try? Files.list("/dev")) ?? []) }

  private static func mayBeReader(_ name: String) -> Bool { name.hasPrefix("spidev") || name == "cros_fp" }
}
