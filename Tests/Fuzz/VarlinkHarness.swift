import BiodEventLoop
import BiodKit
import BiodPosix
import BiodProtocol
import FoundationEssentials

@testable import biod

/// What the harness says when it plays the daemon.
private let script = Lock<[UInt8]>([])

/// Each input is what a client says to the service, and then what a daemon says to BiodKit. Behind the service,
/// a call's parameters are decoded and its bytes sent back.
struct VarlinkHarness: Harness {
  private struct Echo: Codable {
    let message: Data?
  }

  /// Between them, these have a parameter of every type.
  private static let methods: [any VarlinkMethod.Type] = [
    Verify.self, Enroll.self, PruneChip.self, CreateKey.self, Approve.self, ReadAudit.self,
  ]
  private static let parameters = """
    {"user":"\\u00e9","proof":{"passcode":"1","finger":"right-index-finger","tries":3},"reason":null,\
    "finger":"left-thumb","invalidate":true,"reader":1,"prints":["a"],"key":"k","purpose":"ssh",\
    "policy":"owner","id":-1,"since":1000}
    """

  private let folder: String

  init() throws {
    folder = try temporaryFolder()
    startLoop(serving: "\(folder)/service.sock") { [folder] in
      _ = try Listener(path: "\(folder)/\(Varlink.socketName)") { connection in
        _ = try await connection.receive(limit: 4096) { $0.last == 0 ? $0.count : nil }
        connection.send(script.withLock { $0 })
        try await connection.flush()
      }
      _ = try Listener(path: "\(folder)/service.sock", serve: VarlinkService(dispatch: Self.echo).serve)
    }
  }

  func seeds() -> [[UInt8]] {
    let calls = Self.methods.map { #"{"method":"org.biod.\#($0.name)","parameters":\#(Self.parameters)}"# }
    let others = [
      #"{"method":"org.varlink.service.GetInfo","oneway":true}"#,
      #"{"method":"org.varlink.service.GetInterfaceDescription","parameters":{"interface":"org.biod"}}"#,
      #"{"continues":true,"parameters":{"progress":{"event":"stage","message":"m","done":1,"total":5}}}"#,
      #"{"parameters":{"user":"alice","method":"finger"}}"#,
      #"{"error":"org.biod.LockedOut","parameters":{"message":"m"}}"#,
    ]
    return (calls + others).map {
      Array(($0 + "\0" + #"{"method":"org.biod.Verify","more":true}"# + "\0").utf8)
    }
  }

  func test(_ input: [UInt8]) throws {
    // The service reads 4096 bytes at first. Spaces put that edge somewhere in the input.
    let edge = input.reduce(0) { $0 + Int($1) } % min(input.count + 1, 4096)
    try callService([UInt8](repeating: 0x20, count: 4096 - edge) + input)
    try answerClient(input)
  }

  private func callService(_ input: [UInt8]) throws {
    let answer = try exchange(input, with: "\(folder)/service.sock")
    guard messages(in: input).allSatisfy({ VarlinkLimits.allow(Array($0) + [0]) }) else { return }
    try require(answer.last ?? 0 == 0, "every reply is whole")
    var replies = try messages(in: answer).map {
      try JSONDecoder().decode(Varlink.Reply<Echo>.self, from: $0)
    }
    .filter { $0.continues != true }[...]
    for message in messages(in: input) {
      guard let call = try? JSONDecoder().decode(Varlink.Call<Nothing>.self, from: message) else { break }
      if call.oneway == true { continue }
      let reply = try require(replies.popFirst(), "each call gets a reply")
      if let error = reply.error {
        try require(error.hasPrefix("org.varlink.service."), "a bad call gets one of Varlink's own errors")
      } else if !call.method.hasPrefix("org.varlink.service.") {
        try require(reply.parameters.message == message, "a call arrives as it was sent, and in its turn")
      }
    }
    try require(replies.isEmpty, "nothing else gets a reply")
  }

  private func answerClient(_ input: [UInt8]) throws {
    script.withLock { $0 = input }
    let answer = try? Biod(runtimeDirectory: folder).callBlocking(Verify(user: nil, proof: nil, reason: nil))
    let last = messages(in: input).first {
      let reply = try? JSONDecoder().decode(Varlink.Reply<Varlink.Aside>.self, from: $0)
      return reply?.continues != true || reply?.error != nil
    }
    guard let answer else { return }
    let reply = try JSONDecoder().decode(Varlink.Reply<Verified>.self, from: require(last, "a yes is whole"))
    try require(reply.error == nil && reply.parameters.user == answer.user, "a yes is the first final reply")
  }

  private func messages(in bytes: [UInt8]) -> [Data] {
    bytes.split(separator: 0, omittingEmptySubsequences: false).dropLast().map { Data($0) }
  }

  @Loop private static func echo(_ call: VarlinkCall) throws -> any Codable & Sendable {
    func decode<Method: VarlinkMethod>(_: Method.Type) throws { _ = try call.parameters() as Method }
    guard let method = methods.first(where: { $0.name == call.name }) else { throw call.notFound }
    try decode(method)
    return Echo(message: call.message)
  }
}
