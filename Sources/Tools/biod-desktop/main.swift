// The settings window or, with --dialog, the dialog for requests. Each is a process of its own, so that the one
// that stays for the whole session stays small.

import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

let usage = """
  Usage: biod-desktop [--dialog]

  Opens the settings for fingers, the passcode, keys and backups.
  With --dialog, it waits unseen and shows each request that has no prompt of its own.

  """

@Loop func start(_ id: String) throws -> Application {
  let styles = String(decoding: PackageResources.styles_css, as: UTF8.self)
  guard
    let application = try Application(
      id: id, name: "biod", icon: "org.biod.Settings", styles: styles, isRightToLeft: Language.isRightToLeft)
  else {
    ThisProcess.exit(0)
  }
  return application
}

func run(_ program: @escaping @Loop () async throws -> Void) -> Never {
  Catalogue.open()
  ThisProcess.forbidCoreFiles()
  ThisProcess.surviveFailedWrites()
  Loop.run {
    do { try await program() } catch {
      log("\(error)")
      ThisProcess.exit(3)
    }
  }
}

switch try? ThisProcess.arguments() {
case []?: run { try await SettingsWindow(in: start("org.biod.Settings")).run() }
case ["--dialog"]?: run { try await RequestDialog(in: start(WaitingRequest.dialogBusName)).run() }
case ["--version"]?: Descriptor.output.show("biod-desktop \(biodVersion)\n")
case ["--help"]?, ["-h"]?: Descriptor.output.show(usage)
default:
  Descriptor.errors.show(usage)
  ThisProcess.exit(2)
}
