import CSQLite

/// A value for a `?` in a statement.
package enum Value {
  case integer(Int64)
  case text(String)
  case blob([UInt8])

  func bind(to statement: OpaquePointer?, at index: Int32) -> Int32 {
    let copy = unsafeBitCast(-1, to: sqlite3_destructor_type.self)  // SQLITE_TRANSIENT
    return switch self {
    case .integer(let number): sqlite3_bind_int64(statement, index, number)
    case .text(let text):
      sqlite3_bind_text64(statement, index, text, UInt64(text.utf8.count), copy, UInt8(SQLITE_UTF8))
    case .blob(let bytes): sqlite3_bind_blob64(statement, index, bytes, UInt64(bytes.count), copy)
    }
  }
}

/// The row that a query stands on. A column of the wrong type is converted, never trusted.
package struct Row {
  let statement: OpaquePointer?

  package func integer(_ column: Int32) -> Int64 { sqlite3_column_int64(statement, column) }

  package func text(_ column: Int32) -> String { String(decoding: blob(column), as: UTF8.self) }

  package func blob(_ column: Int32) -> [UInt8] {
    let start = sqlite3_column_blob(statement, column)
    return Array(UnsafeRawBufferPointer(start: start, count: Int(sqlite3_column_bytes(statement, column))))
  }
}
