/// What sysfs says about a USB device, whether or not libfprint has a driver for it.
package struct USBDevice: Sendable {
  private static let root = "/sys/bus/usb/devices"

  private let folder: String

  package static func all() -> [USBDevice] {
    ((try? Files.list(root)) ?? []).filter { !$0.contains(":") }.map { USBDevice(folder: "\(root)/\($0)") }
  }

  /// Vendor and product, as `lsusb` shows them.
  package var id: String { "\(attribute("idVendor")):\(attribute("idProduct"))" }
  package var product: String { attribute("product") }

  package var bus: Int { Int(attribute("busnum")) ?? -1 }
  package var address: Int { Int(attribute("devnum")) ?? -1 }

  /// Whose its node is, if it has one.
  package var owner: UInt32? {
    let name = attribute("uevent").split(separator: "\n").first { $0.hasPrefix("DEVNAME=") }?.dropFirst(8)
    return name.flatMap { FileFacts(path: "/dev/\($0)")?.owner }
  }

  /// The firmware marks the ports inside the case as fixed. Where it says nothing, as for an outside
  /// hub, the reader counts as external: one that listens under a lid costs less than one that never does.
  package var isExternal: Bool { attribute("removable") != "fixed" }

  private func attribute(_ name: String) -> String { ((try? Files.text("\(folder)/\(name)")) ?? "").trimmed }
}
