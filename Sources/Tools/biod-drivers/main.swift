// Runs libfprint's drivers for the daemon, whose socket is its standard input. It has no key and no store.

import BiodEventLoop
import BiodPosix

do {
  guard try ThisProcess.arguments().isEmpty, (try? UnixSocket.peer(of: .input)) != nil else {
    log("biod starts this program itself; see biod(8)")
    ThisProcess.exit(2)
  }
  try ThisProcess.keepSecrets()
} catch {
  log("\(error)")
  ThisProcess.exit(1)
}
ThisProcess.surviveFailedWrites()
ThisProcess.endOnlyWithParent()
Loop.run { DriverHost().start() }
