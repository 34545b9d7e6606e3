import BiodApps
import BiodPosix
import BiodProtocol
import BiodTranslation

/// The app, program or script that the person ran.
struct Asker {
  let name: String
  private(set) var icon: String?
  private(set) var executable: String?
  private(set) var script: String?

  /// As the daemon names it. What asks through the virtual security key has no pid.
  init(of request: WaitingRequest) {
    name = request.pid == 0 ? translate("A browser or app") : request.ran?.name ?? request.program
  }

  /// It looks at the process.
  init(of request: WaitingRequest, among apps: [String: InstalledApp]) {
    let pid = request.ran?.pid ?? request.pid
    executable = OtherProcess.executable(of: pid)
    script = executable.flatMap { Self.script(runBy: [$0] + OtherProcess.commandLine(of: pid).dropFirst()) }
      .flatMap { Files.resolved($0.hasPrefix("/") ? $0 : "/proc/\(pid)/cwd/\($0)") }
    let app = (script ?? executable).flatMap { apps[$0] }
    (name, icon) = (app?.name ?? script?.lastPart ?? Asker(of: request).name, app?.icon)
  }

  /// Nil unless the command is an interpreter's, and goes straight on to a file. A word after an option may be its value.
  static func script(runBy command: [String]) -> String? {
    guard command.count > 1, OtherProcess.isInterpreter(command[0].lastPart) else { return nil }
    return command[1].hasPrefix("-") ? nil : command[1]
  }
}

extension String {
  /// Of a path.
  var lastPart: String { String(split(separator: "/").last ?? "") }
}
