import BiodPosix
import BiodProtocol
import BiodSecretFormats
import FoundationEssentials

/// The protocol of docker-credential-helpers, which podman and others speak too. A registry has one user.
struct DockerHelper: Helper {
  private struct Credentials: Codable {
    let server: String?
    let user: String?
    let secret: String?

    enum CodingKeys: String, CodingKey {
      case server = "ServerURL"
      case user = "Username"
      case secret = "Secret"
    }
  }

  static let help = """
    Usage: docker-credential-biod get|store|erase|list|version

    Keeps the passwords of docker login in biod.

    To set it up:  add "credsStore": "biod" to ~/.docker/config.json, and run docker login again
    To undo that:  run docker logout, and remove that line
    """
  private static let (tool, sizeLimit) = ("docker", 256 << 10)

  let asker: Asker

  init(asking asker: Asker) { self.asker = asker }

  static func report(_ failure: String) { Descriptor.output.show(failure.printable + "\n") }

  func run(_ words: [String]) throws {
    switch words {
    case ["get"]:
      let name = try stored()
      let secret = String(decoding: try asker.value(of: name), as: UTF8.self)
      try print(Credentials(server: text(name.place), user: text(name.user), secret: secret))
    case ["store"]:
      guard let given = try? JSONDecoder().decode(Credentials.self, from: Data(input())) else {
        throw Refusal(
          .invalidInput, "The input must be JSON with ServerURL, Username and Secret, of up to 256 KiB.")
      }
      let name = name(at: Array((given.server ?? "").utf8), of: Array((given.user ?? "").utf8))
      if name.user.isEmpty { fail(saying: "no credentials username") }
      let others = try asker.names(beside: name).filter { $0 != name }
      try asker.store(Array((given.secret ?? "").utf8), as: name, inPlaceOf: others)
    case ["erase"]: try asker.delete(stored())
    case ["list"]:
      let names = try asker.names(of: Self.tool, startingWith: Self.tool + "/")
      try print(Dictionary(names.map { (text($0.place), text($0.user)) }) { first, _ in first })
    case ["version"]: Descriptor.output.show("docker-credential-biod \(biodVersion)\n")
    default:
      throw Refusal(.invalidInput, "docker runs this with get, store, erase, list or version. See --help.")
    }
  }

  /// For the registry that the input names.
  private func stored() throws -> SecretName {
    let server = Array(text(try input()).trimmed.utf8)
    guard let name = try asker.names(beside: name(at: server, of: [])).first else {
      fail(saying: "credentials not found in native keychain")
    }
    return name
  }

  private func name(at server: [UInt8], of user: [UInt8]) -> SecretName {
    if server.isEmpty { fail(saying: "no credentials server URL") }
    return SecretName(tool: Self.tool, place: server, user: user)
  }

  /// docker knows these errors by their exact words.
  private func fail(saying words: String) -> Never {
    Self.report(words)
    ThisProcess.exit(1)
  }

  private func input() throws -> [UInt8] { try Descriptor.input.readAll(limit: Self.sizeLimit) }
  private func text(_ bytes: [UInt8]) -> String { String(decoding: bytes, as: UTF8.self) }
  private func print(_ value: some Encodable) throws {
    try Descriptor.output.write(Array(JSONEncoder().encode(value)) + [0x0a])
  }
}
