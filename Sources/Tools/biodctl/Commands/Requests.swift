import BiodConsole
import BiodDaemonConsole
import BiodKit
import BiodPosix

extension Command {
  static let agent = Command(
    name: "agent", syntax: "[--terminal]", summary: "Show who is asking, for as long as it runs",
    details: """
      Each request that waits for your finger is shown in biod-desktop's dialog or, without that, as a
      notification with a Deny button. The packages start this with your desktop. With --terminal or --json,
      it prints them instead.
      """,
    examples: ["biodctl agent", "biodctl agent --terminal"], flags: ["terminal"]
  ) { run in
    guard run.options.has("terminal") || run.options.has("json") else {
      return try ThisProcess.become(sibling: "biod-agent")
    }
    var shown = try run.call(ListRequests(user: run.user, seen: nil))
    var news = shown.requests.filter(\.isStateKnown)
    say("Watching for requests. To refuse one, run: biodctl deny NUMBER")
    while true {
      for request in news { try run.finish(request, request.lines) }
      let list = try run.call(ListRequests(user: run.user, seen: shown.revision))
      let told = Set(shown.requests.map(\.lines))
      news = list.requests.filter { $0.isStateKnown && !told.contains($0.lines) }
      shown = list
    }
  }

  static let approve = Command(
    name: "approve", syntax: "[NUMBER] [--with METHOD]", summary: "Pick a waiting request, and approve it",
    details: """
      The reader listens for that request, and pauses for any other. One that has no prompt of its own also takes
      the passcode or password here. NUMBER is needed only if several are waiting.
      """,
    examples: ["biodctl approve"], operands: 0...1, valued: ["with"]
  ) { run in
    let isByFinger = [nil, "finger"].contains(run.options["with"]?.trimmed.lowercased())
    let request = try run.chosenRequest { $0.approvable || isByFinger }
    Descriptor.errors.show(request.summary)
    _ = try run.withProof(
      to: request.action, byTyping: request.approvable,
      byPasscode: request.methods.contains(.passcode),
      answering: request.id
    ) { try run.call(Approve(user: run.user, id: request.id, proof: $0)) }
    try run.finish(["approved": request.id], ["Approved."])
  }

  static let deny = Command(
    name: "deny", syntax: "[NUMBER]", summary: "Refuse a waiting request",
    details: "NUMBER is needed only if several are waiting.", examples: ["biodctl deny"], operands: 0...1
  ) { run in
    let request = try run.chosenRequest { _ in true }
    try run.call(Deny(user: run.user, id: request.id))
    try run.finish(["denied": request.id], ["Denied: \(request.headline)"])
  }
}

extension Invocation {
  fileprivate func chosenRequest(where fits: (WaitingRequest) -> Bool) throws -> WaitingRequest {
    let waiting = try call(ListRequests(user: user, seen: nil)).requests
    let chosen = waiting.filter { request in
      options.operands.first.map { $0.trimmed == String(request.id) } ?? fits(request)
    }
    guard let request = chosen.first else {
      throw Refusal(
        .notFound,
        waiting.isEmpty ? "Nothing is waiting." : "No such request is waiting. See: biodctl agent --terminal")
    }
    guard chosen.count == 1 else {
      for request in chosen { Descriptor.errors.show(request.summary) }
      throw Refusal(.invalidInput, "Several requests are waiting. Give the number of one.")
    }
    return request
  }
}

extension WaitingRequest {
  fileprivate var lines: [String] { ["\(id): \(headline)"] + details.map { "   " + $0 } }

  /// Enough to tell it from another of the same program.
  fileprivate var summary: String {
    (lines.dropLast() + [origin.map { "   Started by \($0)" }].compactMap { $0 }).map { $0 + "\n" }.joined()
  }
}
