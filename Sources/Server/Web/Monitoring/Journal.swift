import BiodPosix
import FoundationEssentials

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

  static func notice(_ detail: String) { JournalEntry(event: "notice", detail: detail).write() }

  static func failure(_ event: String, _ error: any Error) {
    JournalEntry(level: "error", event: event, detail: "\(error)").write()
  }

  /// It never waits for the log's reader.
  func write() {
    writeLog(line) { JournalEntry(level: "error", event: "log", detail: "\($0) lines were dropped").line }
  }

  private var line: [UInt8] {
    var entry = self
    entry.detail = detail.map { String(decoding: $0.utf8.prefix(600), as: UTF8.self) }
    return ((try? encodeJSON(entry)) ?? []) + [UInt8(ascii: "\n")]
  }
}

func encodeJSON(_ value: some Encodable) throws -> [UInt8] {
  let encoder = JSONEncoder()
  encoder.outputFormatting = .withoutEscapingSlashes
  return Array(try encoder.encode(value))
}
