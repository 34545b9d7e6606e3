import BiodAccounts
import BiodConsole
import BiodHTTPServer
import BiodPosix
import BiodReports
import BiodWeb

extension Command {
  static let serve = Command(
    name: "serve", syntax: "[--listen HOST:PORT]", summary: "Serve the API and the pages, until SIGTERM",
    details: "SIGHUP reloads the settings and the certificate.",
    examples: ["biod-server", "biod-server --state ./accounts --listen 127.0.0.1:9000"], valued: ["listen"]
  ) { run in
    let waitForHangUp = ThisProcess.holdSignals()
    ThisProcess.raiseDescriptorLimit()
    ThisProcess.surviveFailedWrites()
    ThisProcess.shareHeaps()
    ThisProcess.wipeFreedMemory()
    let settings = { try ServerSettings(path: run.options["config"], listen: run.options["listen"]) }
    let server = try Server(
      settings(), folder: run.stateFolder, prepare: { try ThisProcess.becomeOwner(of: run.stateFolder) })
    while waitForHangUp() { server.reload(settings) }
    server.stop()
    // A mail may be on its way in another thread, under which libraries must not clean up.
    ThisProcess.exitAtOnce(0)
  }
}

extension Invocation {
  var stateFolder: String {
    let own = ThisProcess.effectiveUID == 0 ? nil : ThisProcess.stateFolder
    return options["state"] ?? (own ?? "/var/lib") + "/biod-server"
  }
}

/// Gives the server's errors their exit statuses.
func refusing(_ body: () throws -> Void) throws {
  do { try body() } catch let problem as Problem {
    let kinds: [Problem.Kind: Refusal.Kind] = [.unavailable: .unavailable, .invalidFields: .invalidInput]
    throw Failure(problem: problem.kind.rawValue, problem.description, like: kinds[problem.kind] ?? .notFound)
  } catch let error where error is BadSetting || error is HTTPServer.CannotStart {
    throw Refusal(.invalidInput, "\(error)")
  }
}
