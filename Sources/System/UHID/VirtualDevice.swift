import BiodCUHID
import BiodPosix

/// A USB HID device made through `/dev/uhid`. It is unplugged when that file is closed.
package final class VirtualDevice {
  package enum Event {
    /// A program wrote this report, after its number.
    case report([UInt8])
    /// The last program that had the device open has closed it.
    case closed
    case other
  }

  /// Readable when there is an event.
  package let file: Descriptor

  /// `file` is `/dev/uhid`, open for reading and writing.
  package init(on file: Descriptor, name: String, serial: String, descriptor: [UInt8]) throws {
    self.file = file
    try attempt("make a HID device") {
      uhid_create_usb(file.number, name, serial, descriptor, UInt8(clamping: descriptor.count))
    }
  }

  package func send(_ report: [UInt8]) throws {
    try attempt("send a HID report") { uhid_send(file.number, report, UInt8(clamping: report.count)) }
  }

  package func next() throws -> Event {
    var (bytes, count) = ([UInt8](repeating: 0, count: Int(UHID_DATA_MAX)), Int32(0))
    let type = try attempt("read a HID event") { uhid_receive(file.number, &bytes, &count) }
    if type == UHID_OUTPUT.rawValue { return .report(Array(bytes.prefix(Int(count)).dropFirst())) }
    return type == UHID_CLOSE.rawValue ? .closed : .other
  }
}
