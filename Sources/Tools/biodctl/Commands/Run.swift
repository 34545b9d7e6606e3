import BiodConsole
import BiodDaemonConsole
import BiodKit
import BiodPosix
import BiodSecretFormats

extension Command {
  static let run = Command(
    name: "run", syntax: "[--env-file FILE]... [--secret VARIABLE=NAME]... [--reason TEXT] [--with METHOD]",
    summary: "Run a command with secrets in its environment",
    details: """
      One approval gives it all of them. In FILE, a value of the form biod:NAME stands for that secret, and other
      values pass as they are. A file wins over the environment and over an earlier file, and --secret over all.
      biodctl becomes the command, so the exit status is the command's; it is 127 if there is no such command.
      """,
    examples: [
      "biodctl run --env-file .env -- npm start", "biodctl run --secret GH_TOKEN=github/token -- gh pr list",
    ],
    operands: 1...Int.max, valued: ["env-file", "secret", "reason", "with"], takesCommand: true
  ) { run in
    let (variables, command) = (try run.variables(), run.options.operands[0])
    guard let executable = Executable(named: command) else {
      let refusal = Refusal(
        .notFound, "There is no command \(command.prefix(100)) that can be run. Check its name.")
      throw Failure(refusal, status: command.contains("/") && Files.exists(command) ? 126 : 127)
    }
    let values = try run.values(of: variables.compactMap(\.secret), running: command)
    // The words as they came, which need not be UTF-8.
    let words = Array(ThisProcess.rawArguments.suffix(run.options.operands.count))
    do {
      try executable.become(
        words, setting: variables.map { ($0.name, $0.secret.flatMap { values[Name($0)] } ?? $0.value) })
    } catch { throw Failure(Refusal(.unsuitable, "\(error)"), status: 126) }
  }

  static let lock = Command(
    name: "lock", summary: "End your reuse windows",
    details: "Each key and secret then asks again, in every session.",
    examples: ["biodctl lock"]
  ) { run in
    try run.call(EndReuse(user: run.user))
    if run.user == nil, let person = Invocation.userBehindRoot { try run.call(EndReuse(user: person)) }
    try run.finish(["locked": true], ["Each key and secret now asks again."])
  }
}

private struct Variable {
  let name: String
  let secret: String?
  var value: [UInt8] = []
}

extension Invocation {
  func envFile(at path: String) throws -> EnvFile {
    do {
      return try EnvFile(Files.openWaiting(path).readAll(limit: EnvFile.sizeLimit), named: path)
    } catch let error as SystemError {
      throw error.isTooLarge
        ? Refusal(
          .invalidInput,
          "\(path) is over \(EnvFile.sizeLimit >> 20) MiB, which is more than an environment holds.")
        : Refusal(.notFound, "The file cannot be read (\(error)). Check its name.")
    }
  }

  /// For one approval.
  func values(of secrets: [String], running command: String?) throws -> [Name: [UInt8]] {
    let names = secrets.distinct
    guard !names.isEmpty else { return [:] }
    func method(_ proof: Proof) -> GetSecrets {
      GetSecrets(user: user, proof: proof, reason: options["reason"], names: names, command: command)
    }
    let news = names.count > 3 ? "The secrets are: " + names.joined(separator: ", ") : nil
    let values = try calling(to: method(.finger).sentence.action, saying: news, method).data()
    guard values.count == names.count else { throw Refusal(.unavailable, "biod sent a damaged answer.") }
    return Dictionary(uniqueKeysWithValues: zip(names.map(Name.init), values.map(Array.init)))
  }

  /// The last setting of each.
  fileprivate func variables() throws -> [Variable] {
    guard options.has("env-file") || options.has("secret") else {
      throw Refusal(.invalidInput, "Name the secrets, with --env-file FILE or --secret VARIABLE=NAME.")
    }
    let inFiles = try options.all("env-file").flatMap { path in
      try envFile(at: path).assignments.map {
        guard $0.value.count <= ItemLimits.variable else {
          throw Refusal(
            .invalidInput, "\(path):\($0.line): A variable may be \(ItemLimits.variable >> 10) KiB at most.")
        }
        return Variable(name: $0.variable, secret: $0.secret, value: $0.value)
      }
    }
    let named = try options.all("secret").map { text in
      let parts = text.split(separator: "=", maxSplits: 1).map { String($0).trimmed }
      guard parts.count == 2, EnvFile.isVariable(parts[0].utf8) else {
        throw Refusal(
          .invalidInput, "--secret takes a variable and a secret's name, as in GH_TOKEN=github/token")
      }
      return Variable(name: parts[0], secret: parts[1])
    }
    var seen: Set<String> = []
    return (inFiles + named).reversed().filter { seen.insert($0.name).inserted }.reversed()
  }
}
