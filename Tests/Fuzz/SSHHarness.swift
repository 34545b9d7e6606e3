import BiodPosix
import BiodSSH

/// Each input is what a client says to the ssh agent, whose user has no keys.
struct SSHHarness: Harness {
  private static let requestIdentities: UInt8 = 11
  private static let noIdentities: [UInt8] = [0, 0, 0, 5, 12, 0, 0, 0, 0]
  private static let failure: [UInt8] = [0, 0, 0, 1, 5]

  private let socket: String

  init() throws { socket = try startDaemon() + "/ssh-agent.sock" }

  func seeds() -> [[UInt8]] {
    func string(_ text: String) -> [UInt8] { SSHWriter.string(text) }
    let key = SSHWriter.string(string("ssh-ed25519") + SSHWriter.string([UInt8](repeating: 7, count: 32)))
    let file = Array("SSHSIG".utf8) + string("git")
    let login = string("session") + [50] + string("alice") + string("ssh-connection")
    return [file, login].map { data in
      let request: [UInt8] = [13] + key + SSHWriter.string(data) + [UInt8](uint32: 0)
      return SSHWriter.string([Self.requestIdentities]) + SSHWriter.string(request)
    }
  }

  func test(_ input: [UInt8]) throws {
    var reader = SSHReader(input)
    var rest = input[...]
    var expected: [UInt8] = []
    while rest.count >= 4, case let count = rest.prefix(4).reduce(0, { $0 * 256 + Int($1) }),
      count <= rest.count - 4
    {
      let message = try require(reader.string(), "a whole string is read")
      try require(SSHWriter.string(message)[...] == rest.prefix(4 + count), "a string is written as it came")
      expected += Self.reply(to: message)
      rest = rest.dropFirst(4 + count)
    }
    try require(reader.string() == nil, "part of a string is none")
    try require(exchange(input, with: socket) == expected, "each message gets one reply, and no signature")
  }

  private static func reply(to message: [UInt8]) -> [UInt8] {
    var reader = SSHReader(message)
    let isBinding =
      reader.byte() == 27 && reader.string() == Array("session-bind@openssh.com".utf8)
      && (0..<3).allSatisfy { _ in reader.string() != nil } && reader.byte() != nil
    return isBinding ? [0, 0, 0, 1, 6] : message.first == requestIdentities ? noIdentities : failure
  }
}
