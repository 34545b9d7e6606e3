import BiodCGLibText

/// `application/x-www-form-urlencoded`, which is also the form of a URL's query.
package enum Form {
  /// Nil unless it is well formed, in UTF-8, and free of NUL. Of fields with one name, the last counts. Each
  /// must be `allowed`, which is asked before its name is hashed.
  package static func decode(
    _ bytes: [UInt8], allowed: (_ name: String, _ value: String) -> Bool = { _, _ in true }
  ) -> [String: String]? {
    guard !bytes.contains(0), let text = String(validating: bytes, as: UTF8.self), !text.contains("%00")
    else { return nil }
    var fields: [String: String] = [:]
    return text.withCString { text in
      var cursor = GUriParamsIter()
      return "&".withCString { separator in
        g_uri_params_iter_init(&cursor, text, -1, separator, G_URI_PARAMS_WWW_FORM)
        var (name, value): (UnsafeMutablePointer<gchar>?, UnsafeMutablePointer<gchar>?)
        var failure: UnsafeMutablePointer<GError>?
        while g_uri_params_iter_next(&cursor, &name, &value, &failure) != 0 {
          let field = (take(name), take(value))
          guard allowed(field.0, field.1) else { return nil }
          fields[field.0] = field.1
        }
        defer { g_clear_error(&failure) }
        return failure == nil ? fields : nil
      }
    }
  }

  package static func encode(_ fields: [String: String]) -> String {
    fields.sorted { $0.key < $1.key }.map { "\(escape($0))=\(escape($1))" }.joined(separator: "&")
  }

  package static func escape(_ text: String) -> String { take(g_uri_escape_string(text, nil, 0)) }
}

/// The text of a string that GLib has made, which is then freed.
func take(_ string: UnsafeMutablePointer<gchar>?) -> String {
  defer { g_free(string) }
  return string.map { String(cString: $0) } ?? ""
}
