// Holds /dev/uhid, with which a keyboard could be made, so that the daemon need not. It makes one FIDO device for
// the user that the daemon names, and relays reports without reading them.

import BiodPosix
import BiodUHID

let reportSize = 64
/// FIDO's usage page, with one report of 64 bytes each way: CTAP 2.1, section 11.2.8.1.
let reportDescriptor: [UInt8] =
  [0x06, 0xd0, 0xf1, 0x09, 0x01, 0xa1, 0x01]
  + [0x09, 0x20, 0x15, 0x00, 0x26, 0xff, 0x00, 0x75, 0x08, 0x95, 0x40, 0x81, 0x02]
  + [0x09, 0x21, 0x15, 0x00, 0x26, 0xff, 0x00, 0x75, 0x08, 0x95, 0x40, 0x91, 0x02, 0xc0]
/// CTAPHID_CANCEL, to every channel.
let cancelAll: [UInt8] = [0xff, 0xff, 0xff, 0xff, 0x91] + repeatElement(0, count: reportSize - 5)

/// Returns when the daemon has ended the connection.
func relay(for daemon: Descriptor) throws {
  let first = try daemon.read(upTo: reportSize)
  guard first.count == reportSize else { return }
  let uid = UInt32(startOf: first[...])
  // The udev rule gives the device to the user whose uid is its serial number.
  let device = try VirtualDevice(name: "biod passkeys", serial: String(uid), descriptor: reportDescriptor)
  while true {
    if try Descriptor.firstReadable(of: [daemon, device.file], within: -1) === daemon {
      let report = try daemon.read(upTo: reportSize)
      guard !report.isEmpty else { return }
      try device.send(report)
      continue
    }
    switch try device.next() {
    case .report(let report) where !report.isEmpty: try UnixSocket.send(report, on: daemon)
    case .closed: try UnixSocket.send(cancelAll, on: daemon)
    case .report, .other: break
    }
  }
}

// It serves one device and ends. systemd starts it again, for the next.
do {
  guard try ThisProcess.arguments().isEmpty else {
    log("it takes no arguments; see biod(8)")
    ThisProcess.exit(2)
  }
  let folder = ThisProcess.environment("BIOD_RUNTIME_DIR") ?? "/run/biod"
  try relay(for: UnixSocket.connect(to: folder + "/uhid.sock", patience: 0, packets: true))
} catch {
  log("\(error)")
  ThisProcess.exit(1)
}
