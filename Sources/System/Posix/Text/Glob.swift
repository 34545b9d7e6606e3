import Glibc

extension String {
  /// By `fnmatch(3)`.
  package func matches(glob pattern: String) -> Bool { fnmatch(pattern, self, 0) == 0 }
}
