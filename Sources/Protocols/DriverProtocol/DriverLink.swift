import BiodEventLoop
import BiodPosix

/// What the daemon and the drivers' process tell each other. Both are the same program, so it has no version.
struct DriverMessage {
  enum Kind: UInt32 {
    // The daemon's calls. A device takes one at a time, and ends each with `done`, `cancelled` or `failed`.
    case open, close, suspend, resume, list, clear
    /// With the prints.
    case listen, delete
    /// With the finger's number and the user's name.
    case enroll
    /// Asks for the call under way to end.
    case cancel
    /// The first message. Finding a reader resets it, so the process waits until the daemon knows it is alone.
    case enumerate

    /// With the prints that the call gave, if any.
    case done
    case cancelled, failed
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
    /// Between these, the process must not be killed. See `FirmwareGuard`.
    case firmwareBegins, firmwareEnds
    /// A reader has appeared that only a new process can find, so this one is about to exit.
    case outdated
  }

  let kind: Kind
  var device = 0
  var numbers: [Int] = []
  var items: [[UInt8]] = []

  init(_ kind: Kind, numbers: [Int] = [], items: [[UInt8]] = []) {
    self.kind = kind
    self.numbers = numbers
    self.items = items
  }

  func number(_ index: Int) -> Int? { numbers.dropFirst(index).first }

  func text(_ index: Int) -> String { String(decoding: items.dropFirst(index).first ?? [], as: UTF8.self) }
}

// On the wire: the length of the rest, the kind, the device, the count of numbers and the numbers, and then
// each item after its length. All but the items are 32-bit words.
extension DriverMessage {
  fileprivate var bytes: [UInt8] {
    var body = ([Int(kind.rawValue), device, numbers.count] + numbers).flatMap([UInt8].init(uint32:))
    for item in items { body += [UInt8](uint32: item.count) + item }
    return [UInt8](uint32: body.count) + body
  }

  fileprivate init?(body: ArraySlice<UInt8>) {
    var rest = body
    guard let kind = rest.takeWord().flatMap({ Kind(rawValue: UInt32($0)) }), let device = rest.takeWord(),
      let count = rest.takeWord()
    else { return nil }
    self.init(kind)
    self.device = device
    for _ in 0..<count {
      guard let number = rest.takeWord() else { return nil }
      numbers.append(number)
    }
    while !rest.isEmpty {
      guard let item = rest.takeItem() else { return nil }
      items.append(Array(item))
    }
  }
}

/// One end of the socket between the two processes. It never blocks.
@Loop final class DriverLink {
  /// Ten prints of images take well under a megabyte.
  private static let sizeLimit = 16 << 20

  private let socket: Descriptor
  private var inbox: [UInt8] = []
  private var outbox: ArraySlice<UInt8> = []
  private var reading: Watch?
  private var writing: Watch?

  init(_ socket: Descriptor) { self.socket = socket }

  /// `broken` is called once the other side has gone, or has sent what is not a message.
  func start(hear: @escaping @Loop (DriverMessage) -> Void, broken: @escaping @Loop () -> Void) {
    reading = Watch(socket, for: .readable) { [self] in
      guard !receive(hear) else { return }
      stop()
      broken()
    }
  }

  func stop() {
    reading.take()?.cancel()
    writing.take()?.cancel()
  }

  func send(_ message: DriverMessage, about device: Int = 0) {
    guard reading != nil else { return }
    var message = message
    message.device = device
    let isFirst = outbox.isEmpty
    outbox += message.bytes
    // A driver makes several changes in a row, and each write would wake the daemon.
    guard message.kind == .changed else { return flush() }
    if isFirst { Loop.spawn { [self] in flush() } }
  }

  /// A peer that has gone is noticed by reading.
  func flush() {
    guard !outbox.isEmpty, reading != nil else { return }
    do { outbox = outbox.dropFirst(try socket.writeSome(outbox)) } catch {
      if !error.wouldBlock { outbox = [] }
    }
    if outbox.isEmpty {
      outbox = []
      writing.take()?.cancel()
    } else if writing == nil {
      writing = Watch(socket, for: .writable) { [self] in flush() }
    }
  }

  /// Returns whether the link is still good.
  private func receive(_ hear: (DriverMessage) -> Void) -> Bool {
    do {
      let bytes = try socket.read(upTo: max(4096, inbox.count))
      if bytes.isEmpty { return false }
      inbox += bytes
    } catch {
      return error.wouldBlock
    }
    var rest = inbox[...]
    while let body = rest.takeItem() {
      guard let message = DriverMessage(body: body) else { return false }
      hear(message)
    }
    inbox = Array(rest)
    return inbox.count <= Self.sizeLimit
  }
}

extension ArraySlice<UInt8> {
  fileprivate mutating func takeWord() -> Int? {
    guard count >= 4 else { return nil }
    defer { self = dropFirst(4) }
    return Int(UInt32(startOf: self))
  }

  /// Takes nothing unless the whole item is there.
  fileprivate mutating func takeItem() -> ArraySlice<UInt8>? {
    var rest = self
    guard let length = rest.takeWord(), length <= rest.count else { return nil }
    self = rest.dropFirst(length)
    return rest.prefix(length)
  }
}
