import BiodCLinux
import Glibc

/// The user database. But for `uid`, the calls share static buffers, so use them from one thread only.
package enum SystemUser {
  package static func uid(named name: String) -> UInt32? {
    for size in [1 << 10, 1 << 16, 1 << 20] {
      var (entry, buffer) = (passwd(), [CChar](repeating: 0, count: size))
      var found: UnsafeMutablePointer<passwd>?
      if getpwnam_r(name, &entry, &buffer, size, &found) != ERANGE {
        return found == nil ? nil : entry.pw_uid
      }
    }
    return nil
  }

  /// Nil if it has none, or none in UTF-8.
  package static func name(of uid: UInt32) -> String? {
    getpwuid(uid)?.pointee.pw_name.flatMap { String(validatingCString: $0) }
  }

  /// Whether `passwd -l` has put its mark before the password. Only root can see the mark.
  package static func isLocked(_ name: String) -> Bool { passwordHash(of: name)?.first == UInt8(ascii: "!") }

  /// Nil for anyone but root, and for an account that is not in the shadow database.
  package static func passwordHash(of name: String) -> [UInt8]? {
    getspnam(name)?.pointee.sp_pwdp.map { Array(UnsafeRawBufferPointer(start: $0, count: strlen($0))) }
  }
}
