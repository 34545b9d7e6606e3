import BiodCCBOR

extension CBOR {
  /// How deeply arrays and maps may be nested, as CTAP has it.
  package static let depthLimit: Int = 4

  /// Nil unless `bytes` is exactly one value in canonical form: no tag, indefinite length or longer head than
  /// needed, and no key out of order or twice.
  package init?(canonical bytes: [UInt8]) {
    var rest = bytes[...]
    guard let value = Self.value(from: &rest, depth: 0), value.encoded == bytes else { return nil }
    self = value
  }

  /// The value that `bytes` begin with, in any order of keys. What follows it is not read.
  package init?(startOf bytes: ArraySlice<UInt8>) {
    var rest = bytes
    guard let value = Self.value(from: &rest, depth: 0) else { return nil }
    self = value
  }

  private static func value(from rest: inout ArraySlice<UInt8>, depth: Int) -> CBOR? {
    switch Head(from: &rest) {
    case .whole(let value): return value
    case .array(let count): return values(count, from: &rest, depth: depth + 1).map(CBOR.array)
    case .map(let count):
      guard count <= rest.count, let items = values(2 * count, from: &rest, depth: depth + 1) else {
        return nil
      }
      let pairs = stride(from: 0, to: items.count, by: 2).map { (items[$0], items[$0 + 1]) }
      return .map(Dictionary(pairs) { first, _ in first })
    case .other, .refused: return nil
    }
  }

  private static func values(_ count: Int, from rest: inout ArraySlice<UInt8>, depth: Int) -> [CBOR]? {
    guard depth <= depthLimit else { return nil }
    var items: [CBOR] = []
    while items.count < count {
      guard let item = value(from: &rest, depth: depth) else { return nil }
      items.append(item)
    }
    return items
  }
}

/// One step of libcbor's streaming decoder. Its other decoder allocates whatever a length claims.
private enum Head {
  case whole(CBOR)
  case array(Int)
  case map(Int)
  case other, refused

  init(from rest: inout ArraySlice<UInt8>) {
    var (head, callbacks) = (Head.refused, Self.callbacks)
    let result = withUnsafeMutablePointer(to: &head) { head in
      rest.withUnsafeBufferPointer { cbor_stream_decode($0.baseAddress, $0.count, &callbacks, head) }
    }
    if case .other = head { head = .whole(.other(Array(rest.prefix(result.read)))) }
    rest = rest.dropFirst(result.read)
    self = result.status == CBOR_DECODER_FINISHED ? head : .refused
  }

  /// Those that are not set here leave the head `refused`.
  private static var callbacks: cbor_callbacks {
    var callbacks = cbor_empty_callbacks
    callbacks.uint8 = { Head.integer($1).put(at: $0) }
    callbacks.uint16 = { Head.integer($1).put(at: $0) }
    callbacks.uint32 = { Head.integer($1).put(at: $0) }
    callbacks.uint64 = { Head.integer($1).put(at: $0) }
    callbacks.negint8 = { Head.integer($1, isNegative: true).put(at: $0) }
    callbacks.negint16 = { Head.integer($1, isNegative: true).put(at: $0) }
    callbacks.negint32 = { Head.integer($1, isNegative: true).put(at: $0) }
    callbacks.negint64 = { Head.integer($1, isNegative: true).put(at: $0) }
    callbacks.byte_string = {
      Head.whole(.bytes(Array(UnsafeBufferPointer(start: $1, count: Int($2))))).put(at: $0)
    }
    callbacks.string = {
      let value = CBOR.utf8(Array(UnsafeBufferPointer(start: $1, count: Int($2))))
      if value.text != nil { Head.whole(value).put(at: $0) }
    }
    callbacks.array_start = { Head.array(Head.count($1)).put(at: $0) }
    callbacks.map_start = { Head.map(Head.count($1)).put(at: $0) }
    callbacks.boolean = { Head.whole(.bool($1)).put(at: $0) }
    callbacks.null = { Head.other.put(at: $0) }
    callbacks.undefined = { Head.other.put(at: $0) }
    callbacks.float2 = { place, _ in Head.other.put(at: place) }
    callbacks.float4 = { place, _ in Head.other.put(at: place) }
    callbacks.float8 = { place, _ in Head.other.put(at: place) }
    return callbacks
  }

  /// Swift takes a `size_t` for a signed number.
  private static func count(_ size: some BinaryInteger) -> Int {
    Int(clamping: UInt64(truncatingIfNeeded: size))
  }

  private static func integer(_ value: some UnsignedInteger, isNegative: Bool = false) -> Head {
    Int(exactly: value).map { .whole(.integer(isNegative ? ~$0 : $0)) } ?? .other
  }

  private func put(at place: UnsafeMutableRawPointer?) {
    place?.assumingMemoryBound(to: Head.self).pointee = self
  }
}
