import BiodPosix
import Glibc

@testable import biod

/// Starts the whole daemon in this process, on an empty store, and returns the folder of its sockets.
func startDaemon() throws -> String {
  let folder = try temporaryFolder()
  // It never meets the machine's own readers, bus or TPM.
  for name in ["FP_DRIVERS_WHITELIST", "FP_DRIVERS_ALLOWLIST"] { setenv(name, "none", 1) }
  setenv("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=\(folder)/no-bus", 1)
  try Files.create("\(folder)/conf", holding: Array("tpm = none\n".utf8))
  let options = try Options(
    ["--state", "\(folder)/state", "--runtime", "\(folder)/run", "--config", "\(folder)/conf"], flags: [],
    valued: ["state", "runtime", "config"])
  startLoop(serving: "\(folder)/run/biod.sock") {
    try await Daemon(options).run()
    ThisProcess.exit(1)
  }
  return "\(folder)/run"
}
