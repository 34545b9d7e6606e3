// Holds /dev/uhid, with which a keyboard could be made, so that the daemon need not. It makes one FIDO device for
// the user that the daemon names, and relays its reports.

import BiodPosix
import BiodUHID

let reportSize = 64
/// FIDO's usage page, with one report of 64 bytes each way: CTAP 2.1, section 11.2.8.1.
let reportDescriptor: [UInt8] =
  [0x06, 0xd0, 0xf1, 0x09, 0x01, 0xa1, 0x01]
  + [0x09, 0x20, 0x15, 0x00, 0x26, 0xff, 0x00, 0x75, 0x08, 0x95, 0x40, 0x81, 0x02]
  + [0x09, 0x21, 0x15, 0x00, 0x26, 0xff, 0x00, 0x75, 0x08, 0x95, 0x40, 0x91, 0x02, 0xc0]
/// A message's first report has one of CTAPHID's commands after its channel. The others have a smaller number.
let (firstCommand, cancel, keepAlive): (UInt8, UInt8, UInt8) = (0x80, 0x91, 0xbb)
/// To every channel.
let cancelAll: [UInt8] = [0xff, 0xff, 0xff, 0xff, cancel] + repeatElement(0, count: reportSize - 5)
/// In seconds. libfido2 waits for a key without limit, so a daemon that hangs would hold up every login whose stack
/// has pam_u2f. Unplugging the device ends that wait.
let patience = 5

extension [UInt8] {
  var command: UInt8 { dropFirst(4).first ?? 0 }
}

/// Returns when the daemon has ended the connection.
func relay(for daemon: Descriptor) throws {
  _ = try Descriptor.firstReadable(of: [daemon], within: -1)
  let first = try daemon.read(upTo: reportSize)
  guard first.count == reportSize else { return }
  let uid = UInt32(startOf: first[...])
  // The udev rule gives the device to the user whose uid is its serial number.
  let device = try VirtualDevice(
    on: .input, name: "biod passkeys", serial: String(uid), descriptor: reportDescriptor)
  var isClientWaiting = false
  while true {
    let limit = isClientWaiting ? patience : -1
    if try Descriptor.firstReadable(of: [daemon, device.file], within: limit) === daemon {
      let report = try daemon.read(upTo: reportSize)
      guard !report.isEmpty else { return }
      isClientWaiting = report.command == keepAlive
      try device.send(report)
      continue
    }
    switch try device.next() {
    case .report(let report) where !report.isEmpty:
      if report.command >= firstCommand, report.command != cancel { isClientWaiting = true }
      try UnixSocket.send(report, on: daemon)
    case .closed: try UnixSocket.send(cancelAll, on: daemon)
    case .report, .other: break
    }
  }
}

// It serves one device and ends. systemd starts it again, for the next.
do {
  // systemd opens it, since this program's user may not.
  let hasDevice = FileFacts(.input)?.identity == FileFacts(path: "/dev/uhid")?.identity
  guard try ThisProcess.arguments().isEmpty, hasDevice else {
    log("it takes no arguments, and /dev/uhid as its standard input; see biod(8)")
    ThisProcess.exit(2)
  }
  let folder = ThisProcess.environment("BIOD_RUNTIME_DIR") ?? "/run/biod"
  try relay(for: UnixSocket.connect(to: folder + "/uhid.sock", patience: patience, packets: true))
} catch let error as SystemError where error.wouldBlock {
  log("biod has not answered for \(patience) s, so there is no security key until it does")
  ThisProcess.exit(1)
} catch {
  log("\(error)")
  ThisProcess.exit(1)
}
