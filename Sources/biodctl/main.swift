import BiodProtocol
import Posix

func run(_ words: [String]) throws {
  let program = words.first?.split(separator: "/").last ?? ""
  if let alias = FprintdAlias(rawValue: String(program)) { return try alias.run(Array(words.dropFirst())) }
  try Command.run(Array(words.dropFirst()))
}

do {
  try run(ThisProcess.arguments)
} catch {
  let refusal =
    error as? Refusal ?? Refusal(error is Options.Mistake ? .invalidInput : .unavailable, "\(error)")
  Descriptor.errors.show("biodctl: \(refusal.description.printable)\n")
  switch refusal.kind {
  case .invalidInput: ThisProcess.exit(2)
  case .readerUnavailable, .unavailable: ThisProcess.exit(3)
  default: ThisProcess.exit(1)
  }
}
