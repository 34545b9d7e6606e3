import BiodCGLibText

extension String {
  /// Unicode's normal form C, in which text that looks the same has the same bytes.
  package var composed: String { normalized(G_NORMALIZE_NFC) }

  /// Normal form KC, which also makes one of such pairs as a wide letter and a narrow one.
  package var compatiblyComposed: String { normalized(G_NORMALIZE_NFKC) }

  private func normalized(_ mode: GNormalizeMode) -> String {
    guard utf8.contains(where: { $0 >= 0x80 }) else { return self }
    // GLib would stop at a NUL.
    return unicodeScalars.split(separator: "\0", omittingEmptySubsequences: false)
      .map { take(g_utf8_normalize(String($0), -1, mode)) }.joined(separator: "\0")
  }
}
