extension DecodingError {
  /// The outermost field at fault. The decoder's own words can quote a value, which may be a password.
  package var field: String? {
    switch self {
    case .keyNotFound(let key, let context): (context.codingPath.first ?? key).stringValue
    case .typeMismatch(_, let context), .valueNotFound(_, let context), .dataCorrupted(let context):
      context.codingPath.first?.stringValue
    @unknown default: nil
    }
  }
}
