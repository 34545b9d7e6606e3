/// What libfprint reads in a print. The daemon reads none itself.
package struct PrintFacts: Sendable {
  /// The `Reader.identity` of the readers that can use it.
  package let reader: String
  package let user: String
  package let label: String
  /// libfprint's number for the finger: 1 to 10, or 0 if unknown.
  package let fingerNumber: Int
  /// Of what a reader compares, without the names and the date.
  private let digest: String

  package init(reader: String, user: String, label: String, fingerNumber: Int, digest: String) {
    (self.reader, self.user, self.label) = (reader, user, label)
    (self.fingerNumber, self.digest) = (fingerNumber, digest)
  }

  package init?(_ message: DriverMessage) {
    guard let number = message.number(0) else { return nil }
    self.init(
      reader: message.text(0), user: message.text(1), label: message.text(2), fingerNumber: number,
      digest: message.text(3))
  }

  package var message: DriverMessage {
    DriverMessage(.described, numbers: [fingerNumber], texts: [reader, user, label, digest])
  }

  package func isSame(as other: PrintFacts?) -> Bool { reader == other?.reader && digest == other?.digest }
}
