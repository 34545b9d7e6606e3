import BiodBase64
import BiodConsole
import BiodDaemonConsole
import BiodKit
import BiodPosix
import BiodSecretFormats

/// How each helper calls the daemon, and asks the person. Standard input is the tool's, and is never read for that.
struct Asker {
  /// Says when to touch the reader, where there is no prompt.
  var tell: (String) -> Void = say
  /// The program that wants the answer, if that is not above this one. Its end withdraws a request.
  var served: Int32?
  /// That program's. A line that is typed there ends the wait for a finger.
  var servedTerminal: Descriptor?
  private let run: Invocation

  init() throws { run = Invocation(try Options([], flags: [], valued: [])) }

  /// If the call takes an approval, it asks at the terminal, unless an editor or another prompt has that. Otherwise
  /// the dialog asks, or the reader alone.
  func call<Method: VarlinkMethod>(to action: String, _ method: (Proof) -> Method) throws -> Method.Answer {
    try run.unasked {
      try run.call(method($0))
    } else: { policy in
      guard let terminal = Descriptor.controllingTerminal(), terminal.isInForeground, terminal.isEchoingLines
      else {
        return try withoutPrompt(method(.finger), to: action)
      }
      var run = run
      (run.keyboard, run.screen) = (terminal, terminal)
      return try run.discardingTyping {
        try run.withProof(to: action, for: policy) { try run.call(method($0)) }
      }
    }
  }

  private func withoutPrompt<Method: VarlinkMethod>(_ method: Method, to action: String) throws
    -> Method.Answer
  {
    let served = served.flatMap { OtherProcess(pid: $0) == nil ? nil : $0 }
    let keyboard = servedTerminal.flatMap { $0.isEchoingLines ? $0 : nil }
    var biod = Biod()
    biod.meanwhile = { socket, seconds in
      let isTyped = try keyboard.map {
        try Descriptor.firstReadable(of: [socket, $0], within: seconds) === $0
      }
      if let served, OtherProcess(pid: served) == nil { throw Refusal(.cancelled, "The program has ended.") }
      if isTyped == true { throw Refusal(.passwordRequired, "The reader has stopped listening.") }
    }
    func call() throws -> Method.Answer {
      try biod.callBlocking(method) {
        tell(
          $0.event == .touch
            ? "[\(action)] \($0.message)\(keyboard == nil ? "" : ", or press Enter to skip that")"
            : $0.message)
      }
    }
    return try keyboard?.borrowing(call) ?? call()
  }

  /// Listing takes no approval.
  func names(of tool: String, startingWith prefix: String) throws -> [SecretName] {
    try run.secrets(startingWith: prefix).compactMap { SecretName($0.name, tool: tool) }
  }

  /// Those of every user at the same place.
  func names(beside name: SecretName) throws -> [SecretName] {
    try name.prefix.utf8.count > ItemLimits.name ? [] : names(of: name.tool, startingWith: name.prefix)
  }

  func value(of name: SecretName, reason: String? = nil) throws -> [UInt8] {
    let answer = try call(to: "read the secret \(name.text)") {
      GetSecret(user: nil, proof: $0, reason: reason, name: name.text, forProcess: served)
    }
    return Array(try answer.data())
  }

  /// `others` go first: a new secret takes no approval, and must not stand beside one that the person chose to keep.
  func store(
    _ value: [UInt8], as name: SecretName, inPlaceOf others: [SecretName] = [], policy: Policy? = nil
  ) throws {
    guard name.text.utf8.count <= ItemLimits.name else {
      throw Refusal(
        .invalidInput,
        "The address and user make a name of over \(ItemLimits.name) bytes, so nothing was stored.")
    }
    for other in others { try delete(other) }
    _ = try call(to: "replace the secret \(name.text)") {
      SetSecret(user: nil, proof: $0, name: name.text, policy: policy, value: Base64.standard.encode(value))
    }
  }

  /// With a `firstLine`, a secret that has another by now stays.
  func delete(_ name: SecretName, firstLine: [UInt8]? = nil) throws {
    do {
      _ = try call(to: "delete the secret \(name.text)") {
        DeleteSecret(user: nil, proof: $0, name: name.text, firstLine: firstLine.map(Base64.standard.encode))
      }
    } catch let refusal as Refusal where refusal.kind == .notFound {}
  }
}
