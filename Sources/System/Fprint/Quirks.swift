import BiodCFprint

/// A way in which a driver differs from what libfprint documents. Only the table here names a driver.
package enum Quirk {
  /// Deleting a print also deletes every other that has the same user and finger.
  case deletesByName
  /// It says that it feels a finger whenever its wait for one ends, also by a cancel or a timeout.
  case feelsFingerAtEveryStop
  /// But for a listing's, it has freed each error that it returns.
  case freesItsErrors
  /// It fails with a USB timeout after waiting a minute for a finger.
  case givesUpWaiting
  /// Identify reports a bad scan as a miss. Verify does not, and also names whichever print the chip matched.
  case identifyHidesBadScans
  /// Listing an empty chip fails, saying that it is full.
  case listsEmptyAsFull
  /// Its chip will not hold one finger twice. Other such drivers declare that.
  case refusesDuplicates

  /// As of libfprint 1.94.10. What is done about each is safe with a driver that has been mended.
  static func of(driver: String) -> Set<Quirk> {
    switch driver {
    case "egismoc": [.feelsFingerAtEveryStop, .givesUpWaiting]
    case "focaltech_moc": [.deletesByName, .identifyHidesBadScans]
    case "fpcmoc" where isLibraryOld: [.freesItsErrors]  // Until 1.94.6.
    case "realtek": [.freesItsErrors, .listsEmptyAsFull, .refusesDuplicates]
    default: []
    }
  }

  /// Whether libfprint is older than 1.94.7, which added this type. No call gives its version.
  private static var isLibraryOld: Bool { g_type_from_name("FpiDeviceRealtek") == 0 }
}
