// `biodctl agent` becomes this program, so that no other command pays for loading GIO.

import BiodEventLoop
import BiodPosix

if (try? ThisProcess.arguments()) != [] {
  Descriptor.errors.show("biod-agent takes no arguments. See: biodctl agent --help\n")
  ThisProcess.exit(2)
}
Catalogue.open()
Loop.run {
  do { try await Agent().run() } catch {
    // The dialog does without a session bus.
    try? ThisProcess.become(sibling: "biod-desktop", arguments: ["--dialog"])
    log("the agent cannot reach the desktop (\(error)); in a terminal, run: biodctl agent --terminal")
    ThisProcess.exit(3)
  }
}
