import BiodAuthCore
import BiodPosix
import FoundationEssentials

/// Takes accounts out of a server and into one, as a line of JSON each. Sessions, links and history stay behind.
package struct AccountTransfer: Sendable {
  private typealias Line = (number: Int, json: ArraySlice<UInt8>)

  /// How many accounts one transaction takes, so that requests get their turns between.
  private static let batch = 100

  let store: AccountStore

  /// Returns how many were written, and the ids of those whose records are altered, which were not.
  package func exportAccounts(to write: ([UInt8]) throws -> Void) throws -> (count: Int, altered: [String]) {
    try store.write(for: .server) { try $0.audit(.accountsExported, nil, "by the operator") }
    let encoder = JSONEncoder()
    encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
    var (count, altered, after) = (0, [String](), "")
    while true {
      let page = try store.read(for: .server) { try $0.accountIDs(after: after) }
      guard let last = page.last else { return (count, altered) }
      var lines: [UInt8] = []
      for id in page {
        do {
          guard let account = try store.read(for: .server, { try $0.account(id) }) else { continue }
          lines += try encoder.encode(PortableAccount(account)) + [UInt8(ascii: "\n")]
          count += 1
        } catch Problem.accountLocked { altered.append(id) }
      }
      try write(lines)
      after = last
    }
  }

  /// Every line is checked before any is stored. An account that is here already is left as it is, so an import
  /// that was interrupted can be run again.
  package func importAccounts(from file: [UInt8], named name: String) throws -> (added: Int, present: Int) {
    let text = file.dropFirst(file.starts(with: "\u{feff}".utf8) ? 3 : 0)
    let lines: [Line] = zip(1..., text.split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false))
      .filter { $1.contains { $0 > UInt8(ascii: " ") } }
    var claimed = Set<[String]>()
    for line in lines {
      try store.read(for: .server) { records in
        guard let (account, _) = try newAccount(in: line, of: name, records) else { return }
        for key in [["id", account.id]] + account.handles.map(records.parts)
        where !claimed.insert(key).inserted {
          throw Problem(.invalidFields, "\(name):\(line.number): an earlier line has the same \(key[0])")
        }
      }
    }
    var added = 0
    for start in stride(from: 0, to: lines.count, by: Self.batch) {
      try store.write(for: .server) { records in
        for line in lines.dropFirst(start).prefix(Self.batch) {
          guard case (var account, let made)? = try newAccount(in: line, of: name, records) else { continue }
          try records.create(&account, made: made)
          try records.audit(.accountImported, account.id, "by the operator")
          added += 1
        }
      }
    }
    return (added, lines.count - added)
  }

  /// A field that is misspelt is refused, since a second import could not add it.
  private func portableAccount(in json: [UInt8], _ records: Records) throws -> PortableAccount {
    struct Unread: Decodable { init(from: any Decoder) {} }
    guard String(validating: json, as: UTF8.self) != nil else {
      throw Problem(.invalidFields, "it is not in UTF-8; save the file as that")
    }
    let fields = PortableAccount.CodingKeys.allCases.map(\.rawValue)
    let given: [String: Unread?] = try records.decode(json)
    if let unknown = given.keys.sorted().first(where: { !fields.contains($0) }) {
      throw Problem(
        .invalidFields, "there is no field \(unknown.prefix(40)); they are \(fields.joined(separator: ", "))")
    }
    return try records.decode(json)
  }

  /// Nil if the account is here already: by its id or, if the line has none, by its email.
  private func newAccount(in line: Line, of file: String, _ records: Records) throws -> (Account, Timestamp?)?
  {
    do {
      let given = try portableAccount(in: Array(line.json), records)
      let (account, made) = try given.account(at: records.now)
      let taken = try account.handles.filter { try records.accountID(by: $0) != nil }
      if try records.hasAccount(account.id)
        || given.id == nil && taken.contains(where: { $0 == account.handles.first })
      {
        return nil
      }
      guard let handle = taken.first else { return (account, made) }
      throw Problem(.conflict, "another account here has its \(records.parts(of: handle)[0])")
    } catch let problem as Problem {
      throw Problem(problem.kind, "\(file):\(line.number): \(problem)")
    } catch let error as DecodingError {
      let fault =
        error.field.map { "\($0) is incomplete, or not as an export has it" }
        ?? "each line must be a JSON object"
      throw Problem(.invalidFields, "\(file):\(line.number): \(fault)")
    }
  }
}
