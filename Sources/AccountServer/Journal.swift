import FoundationEssentials
import Posix

/// One line of the server's log, as JSON on standard error. It has no field for anything personal.
struct JournalEntry: Encodable {
  var time = Timestamp.now().universal
  var level = "info"
  let event: String
  var method: String?
  /// The route's pattern, never the path, which may hold an id.
  var route: String?
  var status: Int?
  var milliseconds: Double?
  var port: UInt16?
  var detail: String?

  static func failure(_ event: String, _ error: any Error) {
    JournalEntry(level: "error", event: event, detail: "\(error)").write()
  }

  func write() {
    if let line = try? encodeJSON(self) { try? Descriptor.errors.write(line + [UInt8(ascii: "\n")]) }
  }
}

func encodeJSON(_ value: some Encodable) throws -> [UInt8] {
  let encoder = JSONEncoder()
  encoder.outputFormatting = .withoutEscapingSlashes
  return Array(try encoder.encode(value))
}
