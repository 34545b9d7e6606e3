import BiodConsole
import BiodPosix

let program = Program(
  name: "biodctl",
  commands: [
    .status, .doctor, .enroll, .delete, .verify, .unlock, .passcodeSet, .passcodeRemove, .keyringSet, .sign,
    .keyCreate,
    .keyImport, .keyList, .keyShow, .keyRename, .keySet, .keyUse, .keyUnuse, .keyDelete, .secretSet,
    .secretImport, .secretExport, .secretGet, .secretList, .secretReuse, .secretDelete, .run, .lock,
    .passkeyEnable, .passkeyDisable, .passkeyList, .passkeyDelete, .agent, .approve,
    .deny, .audit, .auditVerify, .auditPrune, .forget, .retire, .reassign, .importFprintd,
    .removeFprintdPrints,
    .chipList,
    .chipPrune, .chipClear, .backup, .restore, .rotateMasterKey,
    .recoveryKeySave, .recoveryKeyRestore, .account,
  ],
  common: ["user": "NAME"],
  epilogue: """
    Examples:
      biodctl enroll               add your right index finger
      biodctl verify               try it
      biodctl sign --help          more about one command

    Exit status: 0 done, 1 refused or not found, 2 bad usage, 3 daemon, reader or network unavailable.
    """)

program.reportingFailure {
  // `run` passes its command's words on as they are.
  let mended = ThisProcess.rawArguments.map { String(decoding: $0, as: UTF8.self) }
  let words = try mended.first == "run" ? mended : ThisProcess.arguments()
  if let alias = FprintdAlias(rawValue: ThisProcess.calledAs) { return try alias.run(words) }
  if words.first?.lowercased() == "account" { try Command.handOver(Array(words.dropFirst())) }
  if words.prefix(2) == ["help", "account"] { try Command.handOver(words.dropFirst(2) + ["--help"]) }
  try program.run(words) { try $1.askingWhom(before: $0) }
}
