import BiodPosix
import BiodProtocol
import BiodSecretFormats

/// See gitcredentials(7). After a failure, git goes on to its next helper, or asks.
struct GitHelper: Helper {
  static let help = """
    Usage: git-credential-biod get|store|erase

    Keeps git's passwords and tokens in biod. git asks for each once more, and from then on takes a touch.

    To set it up:  git config --global credential.helper biod
    To undo that:  git config --global --unset credential.helper biod
    """

  let asker: Asker

  init(asking asker: Asker) { self.asker = asker }

  func run(_ words: [String]) throws {
    guard words.count == 1 else {
      throw Refusal(.invalidInput, "git runs this with get, store or erase. See --help.")
    }
    // git may add operations, and a helper must pass over those.
    guard ["get", "store", "erase"].contains(words[0]) else { return }
    let credential = try GitCredential(from: LineReader(.input))
    guard let name = credential.name else { return }
    func stored() throws -> [SecretName] {
      try asker.names(beside: name).filter { [nil, $0.user].contains(credential.username) }
    }
    switch words[0] {
    case "get":
      guard let found = try stored().first else { return }
      try Descriptor.output.write(GitCredential.answer(asker.value(of: found), of: found.user))
    case "store":
      if credential.username != nil, let value = credential.value { try asker.store(value, as: name) }
    default:
      for found in try stored() { try asker.delete(found, firstLine: credential.password) }
    }
  }
}
