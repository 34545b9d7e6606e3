import BiodConsole
import BiodPosix

let program = Program(
  name: "biod-server",
  commands: [
    .serve, .accountList, .accountFind, .accountShow, .accountInvite, .accountInvitations, .accountLock,
    .accountUnlock, .accountRecover, .accountDelete, .accountExport, .accountImport, .audit, .auditVerify,
    .auditPrune,
    .rotateMasterKey, .rotateSigningKey, .backup, .adoptBackup, .moveToPostgreSQL,
  ],
  common: ["state": "DIR", "config": "FILE"],
  epilogue: """
    With no command it serves: biod-server [--state DIR] [--listen HOST:PORT] [--config FILE]

      --state DIR          the master key, the SQLite database and the outbox (/var/lib/biod-server for
                           root, and ~/.local/state/biod-server for others)
      --listen HOST:PORT   where to listen (127.0.0.1:8484)
      --config FILE        settings (/etc/biod-server.conf, if there is one)

    The other commands work while servers run, except for move-to-postgresql. Exit status: 0 done, 1 refused
    or not found, 2 bad usage or settings, 3 database or key unavailable.
    """)

program.reportingFailure {
  try ThisProcess.keepSecrets()

  let words = try ThisProcess.arguments()
  let serves = words.first.map { $0.hasPrefix("-") && !["-h", "--help", "--version"].contains($0) } ?? true
  let isMisordered =
    (try? Options(words, flags: ["json"], valued: ["state", "config", "listen"]))?.operands.isEmpty == false
  try refusing { try program.run(serves && !isMisordered ? ["serve"] + words : words) }
}
