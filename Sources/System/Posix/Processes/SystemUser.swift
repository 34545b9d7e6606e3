import BiodCLinux
import Glibc

/// The user database. It may be across a network, so the daemon calls this only off its loop.
package enum SystemUser {
  /// What shadow(5) says of an account.
  package struct Shadow: Sendable {
    package let passwordHash: [UInt8]
    /// The day, counted from 1970, on which the account expires, or its password has been expired for too long.
    package let firstExpiredDay: Int?

    /// Whether `passwd -l` has put its mark before the password.
    package var isLocked: Bool { passwordHash.first == UInt8(ascii: "!") }
  }

  package static func uid(named name: String) -> UInt32? {
    lookUp(passwd(), { getpwnam_r(name, $0, $1, $2, $3) }) { $0.pw_uid }
  }

  /// Nil if the user database cannot say, as when a directory does not answer.
  package static func exists(_ name: String) -> Bool? {
    var code: Int32 = 0
    let found = lookUp(
      passwd(),
      {
        code = getpwnam_r(name, $0, $1, $2, $3)
        return code
      }
    ) { _ in true }
    return found ?? (code == 0 ? false : nil)
  }

  /// Nil if it has none, or none in UTF-8.
  package static func name(of uid: UInt32) -> String? {
    lookUp(passwd(), { getpwuid_r(uid, $0, $1, $2, $3) }) {
      $0.pw_name.flatMap { String(validatingCString: $0) }
    }
  }

  package static func home(of uid: UInt32) -> String? {
    lookUp(passwd(), { getpwuid_r(uid, $0, $1, $2, $3) }) {
      $0.pw_dir.flatMap { String(validatingCString: $0) }
    }
  }

  /// Nil for anyone but root, and for an account that is not in the shadow database.
  package static func shadow(of name: String) -> Shadow? {
    lookUp(spwd(), { getspnam_r(name, $0, $1, $2, $3) }) { entry in
      // An empty field is -1. A last change of 0 only asks for a new password.
      let ages = entry.sp_lstchg > 0 && entry.sp_max >= 0 && entry.sp_inact >= 0
      let aged = ages ? entry.sp_lstchg &+ entry.sp_max &+ entry.sp_inact &+ 1 : -1
      return Shadow(
        passwordHash: entry.sp_pwdp.map { Array(UnsafeRawBufferPointer(start: $0, count: strlen($0))) } ?? [],
        firstExpiredDay: [entry.sp_expire, aged].filter { $0 >= 0 }.min())
    }
  }

  private typealias Call<Entry> = (
    UnsafeMutablePointer<Entry>, UnsafeMutablePointer<CChar>, Int,
    UnsafeMutablePointer<UnsafeMutablePointer<Entry>?>
  ) -> Int32

  /// Makes one of the reentrant calls, with a larger buffer for as long as it asks for one.
  private static func lookUp<Entry, Value>(_ blank: Entry, _ call: Call<Entry>, read: (Entry) -> Value?)
    -> Value?
  {
    for size in [1 << 10, 1 << 16, 1 << 20] {
      let buffer = UnsafeMutablePointer<CChar>.allocate(capacity: size)
      defer { buffer.deallocate() }
      var (entry, found): (Entry, UnsafeMutablePointer<Entry>?) = (blank, nil)
      if call(&entry, buffer, size, &found) != ERANGE { return found == nil ? nil : read(entry) }
    }
    return nil
  }
}
