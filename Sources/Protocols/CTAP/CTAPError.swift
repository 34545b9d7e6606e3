/// The status of a request that failed: CTAP 2.1, section 8.2.
package enum CTAPError: UInt8, Error {
  case invalidCommand = 0x01
  case invalidParameter = 0x02
  case invalidLength = 0x03
  case unexpectedType = 0x11
  case invalidCBOR = 0x12
  case missingParameter = 0x14
  case credentialExcluded = 0x19
  case invalidCredential = 0x22
  case unsupportedAlgorithm = 0x26
  case denied = 0x27
  case storeFull = 0x28
  case unsupportedOption = 0x2b
  case invalidOption = 0x2c
  case cancelled = 0x2d
  case noCredentials = 0x2e
  /// Also for a request that the person turns down. At `denied`, Chromium would cancel the other keys too, and
  /// OpenSSH would ask for a PIN.
  case timeout = 0x2f
  case notAllowed = 0x30
  case invalidToken = 0x33
  case pinNotSet = 0x35
  case tokenRequired = 0x36
  case invalidSubcommand = 0x3e
  case unauthorizedPermission = 0x40
  case other = 0x7f
}
