import BiodAccounts
import BiodConsole
import BiodPosix
import BiodWeb

extension Command {
  static let moveToPostgreSQL = Command(
    name: "move-to-postgresql", summary: "Move everything from SQLite to PostgreSQL",
    details: """
      Stop the server, and name an empty database in the setting database. The copy is compared with the source,
      which is then put aside whole. If this is interrupted, run it again.
      """, examples: ["biod-server move-to-postgresql"]
  ) { run in
    guard let url = try ServerSettings(path: run.options["config"]).postgresURL() else {
      throw BadSetting(
        "name the empty database in the settings first: database = postgresql://USER@HOST/NAME")
    }
    try ThisProcess.becomeOwner(of: run.stateFolder)
    let display = ProgressDisplay()
    let steps = ProgressDisplay.isLive ? 1000 : 10
    var shown: Int?
    let outcome = Result {
      try PostgresMove(folder: run.stateFolder, url: url).run { what, done, total in
        let step = done * steps / max(total, 1)
        if step != shown { display.show(what, done: done, of: total) }
        shown = step
      }
    }
    display.finish()
    let moved = try outcome.get()
    let summary = moved.rows["account"].map {
      "Moved and verified \($0) account\($0 == 1 ? "" : "s"), \(moved.rows.values.reduce(0, +)) rows in all."
    }
    try run.finish(
      moved,
      [(summary ?? "The accounts have been moved already.") + " Start the server."]
        + moved.skipped.map { "The table \($0) is not biod's, and was not moved." }
        + ["The SQLite database and its key are in \(moved.source). Delete that once you no longer need it."])
  }
}
