import BiodCIDN

extension String {
  /// This domain as the DNS has it (IDNA 2008), or nil if it can be no domain.
  package var asciiDomain: String? {
    var result: UnsafeMutablePointer<CChar>?
    let flags = Int32(IDN2_NFC_INPUT.rawValue | IDN2_NONTRANSITIONAL.rawValue)
    guard !utf8.contains(0), idn2_to_ascii_8z(self, &result, flags) == IDN2_OK.rawValue, let result else {
      return nil
    }
    defer { idn2_free(result) }
    return String(cString: result)
  }
}
