import BiodCLinux
import Glibc

/// The user database. The calls share static buffers, so use this from one thread only.
package enum SystemUser {
  package static func uid(named name: String) -> UInt32? { getpwnam(name)?.pointee.pw_uid }

  /// Nil if it has none, or none in UTF-8.
  package static func name(of uid: UInt32) -> String? {
    getpwuid(uid)?.pointee.pw_name.flatMap { String(validatingCString: $0) }
  }

  /// Whether `passwd -l` has put its mark before the password. Only root can see the mark.
  package static func isLocked(_ name: String) -> Bool {
    getspnam(name)?.pointee.sp_pwdp?.pointee == CChar(UInt8(ascii: "!"))
  }
}
