import BiodPosix

/// What the daemon and the drivers' process tell each other. They are installed together, so it has no version.
/// To the daemon, every message is outside input.
package struct DriverMessage: Equatable {
  package enum Kind: Int, CaseIterable {
    // The daemon's calls. A device takes one at a time, and ends each with `done`, `cancelled` or `failed`.
    case open, close, suspend, resume, list, clear
    /// With the prints. `listen` opens the device if need be.
    case listen, delete
    /// With the finger's number and the user's name.
    case enroll
    /// Asks for the call under way to end.
    case cancel
    /// The first message. Finding a reader resets it, so the process waits until the daemon knows it is alone.
    case enumerate
    /// With a print, for no device. Each gets one `described`, in order.
    case describe

    /// With the prints that the call gave, if any.
    case done
    case cancelled, failed
    /// With `PrintFacts`, or with nothing if the bytes are no print.
    case described
    /// The device is open, and its scan begins.
    case listening
    /// With the print's place among those given.
    case match
    case noMatch, badScan
    /// With the stages done, and then why the last scan was not one, if it was not.
    case stage
    /// The process still runs, and still waits for a finger.
    case scanning
    /// With a `DeviceState`. `added` also has the name, the driver and the device id.
    case added, changed
    /// Every device that was there at the start has been added.
    case enumerated
    /// Between these, the process must not be ended. See `FirmwareGuard`.
    case firmwareBegins, firmwareEnds
    /// A reader has appeared that only a new process can find.
    case outdated
    /// The process is about to exit in good order.
    case leaving
  }

  private static let limits = (numbers: 8, items: 1024, textBytes: 256)

  package let kind: Kind
  package var device: Int = 0
  package private(set) var numbers: [Int]
  package private(set) var items: [[UInt8]]

  package init(_ kind: Kind, numbers: [Int] = [], items: [[UInt8]] = []) {
    (self.kind, self.numbers, self.items) = (kind, numbers, items)
  }

  package init(_ kind: Kind, numbers: [Int] = [], texts: [String]) {
    self.init(kind, numbers: numbers, items: texts.map { Array($0.utf8) })
  }

  package func number(_ index: Int) -> Int? { numbers.dropFirst(index).first }

  /// It is cut at a NUL, and if it is long.
  package func text(_ index: Int) -> String {
    let bytes = (items.dropFirst(index).first ?? []).prefix(Self.limits.textBytes)
    return String(decoding: bytes.prefix { $0 != 0 }, as: UTF8.self)
  }
}

// On the wire: the length of the rest, the kind, the device, the count of numbers and the numbers, and then
// each item after its length. All but the items are 32-bit words.
extension DriverMessage {
  package var bytes: [UInt8] {
    var body = ([kind.rawValue, device, numbers.count] + numbers).flatMap([UInt8].init(uint32:))
    for item in items { body += [UInt8](uint32: item.count) + item }
    return [UInt8](uint32: body.count) + body
  }

  init?(body: ArraySlice<UInt8>) {
    var rest = body
    guard let kind = rest.takeWord().flatMap(Kind.init), let device = rest.takeWord(),
      let count = rest.takeWord(), count <= Self.limits.numbers
    else { return nil }
    self.init(kind, numbers: (0..<count).compactMap { _ in rest.takeWord() })
    self.device = device
    while items.count < Self.limits.items, let item = rest.takeItem() { items.append(Array(item)) }
    guard numbers.count == count, rest.isEmpty else { return nil }
  }
}

extension ArraySlice<UInt8> {
  fileprivate mutating func takeWord() -> Int? {
    guard count >= 4 else { return nil }
    defer { self = dropFirst(4) }
    return Int(UInt32(startOf: self))
  }

  /// Takes nothing unless the whole item is there.
  mutating func takeItem() -> ArraySlice<UInt8>? {
    var rest = self
    guard let length = rest.takeWord(), length <= rest.count else { return nil }
    self = rest.dropFirst(length)
    return rest.prefix(length)
  }
}
