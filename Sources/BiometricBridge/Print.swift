@_exported import BiodDriverProtocol

/// An enrolled finger: minutiae, or a reference to a print on the reader's chip. Only the drivers read its bytes.
package struct Print: Equatable, Sendable {
  package let bytes: [UInt8]
  /// The `Reader.identity` of the readers that can use it.
  package let reader: String

  package init(_ bytes: [UInt8], for reader: String) { (self.bytes, self.reader) = (bytes, reader) }
}

package enum Touch: Sendable {
  case match(Print)
  case noMatch
  case badScan(BadScan)

  init?(_ message: DriverMessage, among gallery: [Print]) {
    switch (message.kind, message.number(0)) {
    case (.match, let index?) where gallery.indices.contains(index): self = .match(gallery[index])
    case (.noMatch, _): self = .noMatch
    case (.badScan, let code?): self = .badScan(BadScan(rawValue: code) ?? .unclear)
    default: return nil
    }
  }
}
