// fuzz NAME CORPUS [LIBFUZZER-OPTION...] fuzzes one parser, and fuzz NAME FILE repeats one input.
// With no arguments, it lists the names.

import BiodPosix
import Glibc

let harnesses: KeyValuePairs<String, any Harness.Type> = [
  "pam": PAMHarness.self, "varlink": VarlinkHarness.self, "ssh": SSHHarness.self,
  "statement": StatementHarness.self, "email": EmailHarness.self, "form": FormHarness.self,
  "origin": OriginHarness.self, "cbor": CBORHarness.self, "hid": HIDHarness.self,
  "drivers": DriversHarness.self, "env": EnvFileHarness.self, "git": GitHarness.self,
  "assuan": AssuanHarness.self,
  "stanza": StanzaHarness.self, "key": KeyFileHarness.self,
]

typealias Test = @convention(c) (UnsafePointer<UInt8>?, Int) -> Int32

@_extern(c, "LLVMFuzzerRunDriver")
func runLibFuzzer(
  _ count: UnsafeMutablePointer<Int32>,
  _ words: UnsafeMutablePointer<UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>>, _ test: Test
) -> Int32

let arguments = CommandLine.arguments
guard arguments.count > 2, let chosen = harnesses.first(where: { $0.key == arguments[1] })?.value else {
  for (name, _) in harnesses { print(name) }
  exit(arguments.count == 1 ? 0 : 2)
}

ThisProcess.surviveFailedWrites()
let harness = try chosen.init()
if (try? Files.list(arguments[2])) != nil {
  for (number, seed) in try harness.seeds().enumerated() {
    try Files.writeDurably(seed, named: "seed-\(number)", in: arguments[2])
  }
}

// libFuzzer takes the first word for the program's name.
var count = CommandLine.argc - 1
var words = CommandLine.unsafeArgv + 1
exit(
  runLibFuzzer(&count, &words) { start, count in
    do { try harness.test(Array(UnsafeBufferPointer(start: start, count: count))) } catch {
      fatalError("\(error)")
    }
    return 0
  })
