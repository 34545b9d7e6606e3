/// What a device can do, and is doing. The drivers' process sends it whenever it changes.
package struct DeviceState: Equatable {
  package enum Flag: Int, CaseIterable {
    case isOpen, isHot, isSwipe, isRemoved, needsFinger, feelsFinger
    case canIdentify, storesPrints, canListPrints, canClearPrints
    /// It delivers images, which libfprint compares.
    case takesImages
    /// Its chip will not hold one finger twice.
    case refusesDuplicates
  }

  package let enrollStages: Int
  private var flags: Int
  /// The bus and the address of a USB reader, or nothing.
  private let usb: [Int]

  package init(enrollStages: Int, usb: [Int], flags has: (Flag) -> Bool) {
    self.enrollStages = enrollStages
    self.usb = usb
    flags = Flag.allCases.reduce(0) { has($1) ? $0 | 1 << $1.rawValue : $0 }
  }

  package init(_ message: DriverMessage) {
    flags = message.number(0) ?? 0
    enrollStages = min(message.number(1) ?? 0, 1000)
    usb = Array(message.numbers.dropFirst(2))
  }

  package var numbers: [Int] { [flags, enrollStages] + usb }

  package var usbPlace: (Int, Int)? { usb.count == 2 ? (usb[0], usb[1]) : nil }

  /// libfprint lets go of a removed device only once it is closed.
  package var isGone: Bool { self[.isRemoved] && !self[.isOpen] }

  package subscript(flag: Flag) -> Bool { flags & 1 << flag.rawValue != 0 }

  package mutating func clear(_ cleared: [Flag]) { for flag in cleared { flags &= ~(1 << flag.rawValue) } }
}
