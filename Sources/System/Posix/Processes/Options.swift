import BiodCLinux
import Glibc

/// A command line, split by `getopt_long(3)` into options and operands.
package struct Options: Sendable {
  package struct Mistake: Error, CustomStringConvertible {
    package let description: String
  }

  package let operands: [String]
  private let values: [String: [String]]

  /// `flags` stand alone, and each of `valued` takes a value. Those in `short` also go by their first letter.
  /// With `endsAtOperand`, all from the first operand on is operands.
  package init(
    _ words: [String], flags: [String], valued: [String], short: [String] = ["help"],
    endsAtOperand: Bool = false
  )
    throws(Mistake)
  {
    let names = flags + valued
    let short = short.filter(names.contains)
    // "-" returns operands in place, as code 1; ":" tells a missing value from an unknown option.
    let letters =
      (endsAtOperand ? "+:" : "-:") + short.map { $0.prefix(1) + (valued.contains($0) ? ":" : "") }.joined()
    var argv = ([""] + words).map { strdup($0) }
    let cNames = names.map { strdup($0) }
    defer { for string in argv + cNames { free(string) } }
    let firstCode: Int32 = 256
    let table = cNames.enumerated().map { index, name in
      option(name: name, has_arg: index < flags.count ? 0 : 1, flag: nil, val: firstCode + Int32(index))
    }
    var operands: [String] = []
    var values: [String: [String]] = [:]
    linux_getopt_restart()
    while true {
      let word = String((words.dropFirst(max(Int(linux_optind()), 1) - 1).first ?? "").prefix(40))
      let code = getopt_long(Int32(argv.count), &argv, letters, table + [option()], nil)
      let value = linux_optarg().map { String(cString: $0) } ?? ""
      switch code {
      case -1:
        self.operands = operands + words.dropFirst(Int(linux_optind()) - 1)
        self.values = values
        return
      case 1: operands.append(value)
      case firstCode...: values[names[Int(code - firstCode)], default: []].append(value)
      case Int32(UInt8(ascii: ":")): throw Mistake(description: "\(word) needs a value")
      default:
        guard let name = short.first(where: { $0.utf8.first.map(Int32.init) == code }) else {
          throw Mistake(description: "\(word) is not an option here; if it is a value, put -- before it")
        }
        values[name, default: []].append(value)
      }
    }
  }

  /// The last that was given.
  package subscript(name: String) -> String? { values[name]?.last }
  package func all(_ name: String) -> [String] { values[name] ?? [] }

  package func has(_ flag: String) -> Bool { values[flag] != nil }
}
