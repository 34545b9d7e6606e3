import BiodAuthCore
import BiodEventLoop
import BiodProtocol

/// The PAM services that have asked since the daemon started, and got only the password because nobody has named them.
@Loop struct UnnamedServices {
  private static let limit = 8

  /// For each user who was asked for, the lines of `biod.conf` by service, oldest first.
  private var asked: [Owner: [(service: String, line: String)]] = [:]

  mutating func note(_ caller: Caller, askingFor owner: Owner) {
    guard let service = caller.pamService, service.utf8.count <= 64, DaemonSettings.isName(service),
      service.printable == service, !service.contains(where: { " ,;#".contains($0) })
    else { return }
    let others = asked[owner, default: []].filter { $0.service != service }.suffix(Self.limit - 1)
    let settings = ["lock-screens"] + (caller.isRunByRoot ? ["login-services"] : [])
    asked[owner] = others + [(service, settings.map { "\"\($0) = \(service)\"" }.joined(separator: " and "))]
  }

  /// With no `owner`, everyone's. Most such services are right as they are, so none of these is a problem.
  func findings(for owner: Owner?) -> [Finding] {
    let lines = asked.filter { [nil, $0.key].contains(owner) }.values.joined().map { [$0.service, $0.line] }
    return Set(lines).sorted { $0[1] < $1[1] }.map {
      Finding(
        subject: "PAM",
        message: Phrase("\($0[0]) asked, and got only the password.")
          + Phrase(
            "If it is a lock screen or greeter on this machine's own screen, add \($0[1]) to /etc/biod.conf, and restart biod."
          ))
    }
  }
}
