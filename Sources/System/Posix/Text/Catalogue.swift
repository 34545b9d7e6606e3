import BiodCLinux
import Glibc

/// biod's translations, which gettext finds in `/usr/share/locale`.
package enum Catalogue {
  private static let domain = "biod"

  /// Takes the language from the environment. Call it before any thread starts.
  package static func open() {
    setlocale(LC_ALL, "")
    bind_textdomain_codeset(domain, "UTF-8")
  }

  /// The English text, if there is no translation.
  package static func lookUp(_ text: String, plural: (text: String, count: UInt)?) -> String {
    // gettext may return one of its arguments, and has the catalogue's header under the empty text.
    text.withCString { one in
      (plural?.text ?? "").withCString { other in
        let found = plural.map { dngettext(domain, one, other, $0.count) } ?? dgettext(domain, one)
        return text.isEmpty ? "" : found.map { String(cString: $0) } ?? text
      }
    }
  }
}
