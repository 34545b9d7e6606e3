import BiodAuthorization
import BiodEventLoop
import BiodPAMClient
import BiodPosix
import BiodProtocol

let usage = """
  Usage: biod [--state DIR] [--runtime DIR] [--config FILE] [--drivers SOCKET]

  The fingerprint daemon. It runs in the foreground, and ends on SIGTERM.

    --state DIR        where the sealed store and its key are kept (/var/lib/biod)
    --runtime DIR      where the sockets go (/run/biod)
    --config FILE      settings (/etc/biod.conf, if there is one)
    --drivers SOCKET   where systemd starts biod-drivers (without it, they are a child)

  """

let options: Options
do {
  options = try Options(
    ThisProcess.arguments(), flags: ["help", "version", "hash-passphrase"],
    valued: ["state", "runtime", "config", "drivers", "check-password"])
  if let extra = options.operands.first { throw Refusal(.invalidInput, "\(extra) is not an option") }
} catch {
  log("\(error); see biod --help")
  ThisProcess.exit(2)
}
if options.has("help") || options.has("version") {
  Descriptor.output.show(options.has("help") ? usage : "biod \(biodVersion)\n")
  ThisProcess.exit(0)
}

do {
  try ThisProcess.keepSecrets()
  ThisProcess.surviveFailedWrites()
  if options.has("hash-passphrase") {
    try Authority.hashPassphrase()
    ThisProcess.exit(0)
  }
  // The daemon runs itself this way for each password, so that no PAM module is ever loaded into it.
  if let user = options["check-password"] {
    let password = String(
      decoding: try Descriptor.input.readAll(limit: PasswordCheck.sizeLimit), as: UTF8.self)
    PasswordCheck.run(password, of: user, service: "biod") { outcome, reason in
      if let reason { log("could not check the password of \(user): \(reason); look at /etc/pam.d/biod") }
      ThisProcess.exit(outcome.rawValue)
    }
  }
} catch {
  log("\(error)")
  ThisProcess.exit(PasswordCheck.Outcome.notTried.rawValue)
}

Loop.run { [options] in
  do {
    try await Daemon(options).run()
    ThisProcess.exit(0)
  } catch {
    log("\(error)")
    ThisProcess.exit(1)
  }
}
