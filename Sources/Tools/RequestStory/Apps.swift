import BiodApps
import BiodEventLoop
import BiodPosix

/// The desktop's apps, by the file that each one runs.
@Loop enum Apps {
  private static var known: [String: InstalledApp]?
  private static var isWatching = false

  /// Of several with one file, it has the one with the shortest command.
  static var byFile: [String: InstalledApp] {
    if let known { return known }
    if !isWatching { InstalledApp.onChange { known = nil } }
    let files = InstalledApp.all().compactMap { app in file(of: app).map { ($0, app) } }
    let found = Dictionary(files) { $1.command.count < $0.command.count ? $1 : $0 }
    (known, isWatching) = (found, true)
    return found
  }

  /// Nil for an entry such as `ssh example.org`, which says nothing of other runs of that program.
  private static func file(of app: InstalledApp) -> String? {
    let command = Array(app.command.drop { $0.lastPart == "env" || $0.contains("=") })
    let script = Asker.script(runBy: command)
    guard command.dropFirst(script == nil ? 1 : 2).allSatisfy({ $0.hasPrefix("-") || $0.hasPrefix("%") }),
      let file = (script ?? command.first.flatMap(InstalledApp.path)).flatMap(Files.resolved)
    else { return nil }
    return OtherProcess.isInterpreter(file.lastPart) ? nil : file
  }
}
