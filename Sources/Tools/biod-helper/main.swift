// The helpers of age, docker, git and gpg. Each is a link to this program, which goes by the name that it is given.

import BiodConsole
import BiodPosix
import BiodProtocol

let helpers: KeyValuePairs<String, any Helper.Type> = [
  "age-plugin": AgePlugin.self, "docker-credential": DockerHelper.self, "git-credential": GitHelper.self,
  "pinentry": Pinentry.self,
]

guard let (kind, helper) = helpers.first(where: { ThisProcess.calledAs.hasPrefix($0.key) }) else {
  say("Run this as one of: " + helpers.map { $0.key + "-biod" }.joined(separator: ", "))
  ThisProcess.exit(2)
}
do {
  let words = try ThisProcess.arguments()
  if ["--help", "-h", "--version"].contains(words.first) {
    Descriptor.output.show(words[0] == "--version" ? "\(kind)-biod \(biodVersion)\n" : helper.help + "\n")
  } else {
    try ThisProcess.keepSecrets()
    ThisProcess.surviveFailedWrites()
    try helper.init(asking: Asker()).run(words)
  }
} catch {
  helper.report("\(kind)-biod: \(error)")
  ThisProcess.exit(1)
}
