import BiodKit
import BiodPosix

/// What ssh itself makes of the user's settings. It connects to no host.
struct SSHClient {
  let home: String

  var config: UserFile { UserFile(path: home + "/.ssh/config") }

  /// ssh goes by the user database, and not by `HOME`.
  var findsConfig: Bool {
    SystemUser.home(of: ThisProcess.effectiveUID).flatMap(FileFacts.init(path:))?.identity
      == FileFacts(path: home)?.identity
  }

  func settings(for host: String) throws -> [ConfigLine] { ConfigLine.all(in: try ask(about: host).output) }

  /// The names, in any file that ssh reads, whose `HostName` is one of these hosts or the same as theirs.
  func aliases(of hosts: HostPatterns) throws -> [String] {
    let targets = try hosts.samples.flatMap { try settings(for: $0).values(of: "hostname") }
    let wanted = HostPatterns(unchecked: hosts.words + targets)
    let blocks = try files().flatMap { ConfigLine.all(in: (try? Files.text($0)) ?? "").blocks }
    let found = blocks.flatMap { block -> [String] in
      guard let first = block.first, first.keyword == "host",
        let target = block.first(where: { $0.keyword == "hostname" })?.arguments.first
      else { return [] }
      return HostPatterns(unchecked: first.arguments).named.filter {
        wanted.include(target.replacing("%h", with: $0))
      }
    }
    return Set(found).sorted()
  }

  /// The fingerprint of the key in an `IdentityFile` or a `CertificateFile`. Nil if there is none.
  func fingerprint(ofFile named: String) throws -> String? {
    let path = (named.hasPrefix("~/") ? home + named.dropFirst() : named).replacing("%d", with: home)
    for path in [path, path + ".pub"] where Files.exists(path) {
      let listing = try Subprocess.ask(["ssh-keygen", "-l", "-f", path])
      if listing.status == 0 {
        return listing.output.split(separator: " ").dropFirst().first.map(String.init)
      }
    }
    return nil
  }

  private func files() throws -> [String] {
    let mark = "debug1: Reading configuration data "
    return try ask(about: "localhost", ["-v"]).errors.split(whereSeparator: \.isNewline)
      .filter { $0.hasPrefix(mark) }.map { String($0.dropFirst(mark.count)) }
  }

  private func ask(about host: String, _ options: [String] = []) throws -> Subprocess.Answer {
    let file = findsConfig ? [] : ["-F", Files.exists(config.path) ? config.path : "/dev/null"]
    let answer = try Subprocess.ask(["ssh", "-G", "-T"] + options + file + ["--", host])
    guard answer.status == 0 else {
      throw Refusal(.unsuitable, "Nothing was changed, since ssh refuses its settings: \(answer.complaint)")
    }
    return answer
  }
}
