import BiodAuthorization
import BiodEventLoop
import BiodProtocol
import FoundationEssentials

/// `biod.sock`: Varlink's framing, its errors and its introspection.
@Loop struct VarlinkService {
  typealias Dispatch = @Loop (VarlinkCall) async throws -> any Codable & Sendable

  private struct Info: Codable {
    var vendor = "biod"
    var product = "biod"
    var version = biodVersion
    var url = "man:biod(8)"
    var interfaces = ["org.varlink.service", Varlink.interface]
  }

  private static let heartbeat = Array(#"{"continues":true,"parameters":{}}"#.utf8) + [0]

  /// Answers a call that is not for introspection.
  let dispatch: Dispatch
  /// As the call that is being answered has asked.
  private var codesPhrases = false

  init(dispatch: @escaping Dispatch) { self.dispatch = dispatch }

  func serve(_ connection: ClientConnection) async throws {
    connection.takesFiles = Caller.isPrivileged(connection.uid)
    var searched = 0
    func length(_ bytes: [UInt8]) -> Int? {
      let end = bytes[searched...].firstIndex(of: 0)
      searched = end == nil ? bytes.count : 0
      return end.map { $0 + 1 }
    }
    while let bytes = try await connection.receive(limit: Varlink.sizeLimit, length: length) {
      // What is not read as a call cannot be answered in step, so it ends the connection.
      guard VarlinkLimits.allow(bytes) else {
        if bytes.first == UInt8(ascii: "{") { connection.send(encode(refusal: VarlinkLimits.refusal)) }
        return try await connection.flush()
      }
      let message = Data(bytes.dropLast())
      let head = try JSONDecoder().decode(Varlink.Call<Nothing>.self, from: message)
      let streams = head.more == true && head.oneway != true
      let caller = Caller.varlink(connection)
      var service = self
      service.codesPhrases = head.codedPhrases == true
      if streams {
        caller.report = { [service] in
          connection.send(service.encode(Varlink.Aside(progress: $0), continues: true))
        }
      }
      let call = VarlinkCall(
        method: head.method, message: message, file: connection.file.take(), caller: caller)
      let reply = try await connection.serve(heartbeat: streams ? Self.heartbeat : nil) { [service] in
        await service.answer(call, sentAs: bytes)
      }
      if head.oneway != true { connection.send(reply) }
      try await connection.flush()
    }
  }

  private func answer(_ call: VarlinkCall, sentAs bytes: [UInt8]) async -> [UInt8] {
    do {
      guard call.method.utf8.count <= 256 else { throw call.notFound }
      guard VarlinkLimits.hasOnlyIntegers(bytes) else {
        throw VarlinkCall.ServiceError(name: "InvalidParameter", parameters: ["parameter": ""])
      }
      switch call.method {
      case "org.varlink.service.GetInfo": return encode(Info())
      case "org.varlink.service.GetInterfaceDescription": return encode(try describe(call.parameters()))
      default: return encode(try await dispatch(call))
      }
    } catch let error as VarlinkCall.ServiceError {
      return encode(error.parameters, error: "org.varlink.service." + error.name)
    } catch {
      return encode(refusal: Refusal(explaining: error))
    }
  }

  private func encode(refusal: Refusal) -> [UInt8] {
    encode(
      Varlink.Aside(message: refusal.phrase), error: "\(Varlink.interface).\(refusal.kind.rawValue)")
  }

  private func describe(_ parameters: [String: String]) throws -> [String: String] {
    let name = parameters["interface"] ?? ""
    let texts = [
      Varlink.interface: PackageResources.org_biod_varlink,
      "org.varlink.service": PackageResources.org_varlink_service_varlink,
    ]
    guard let text = texts[name] else {
      throw VarlinkCall.ServiceError(name: "InterfaceNotFound", parameters: ["interface": name])
    }
    return ["description": String(decoding: text, as: UTF8.self)]
  }

  /// The replies hold only text, integers and flags, which always encode.
  private func encode(_ parameters: some Codable & Sendable, continues: Bool? = nil, error: String? = nil)
    -> [UInt8]
  {
    (try? Varlink.encode(
      Varlink.Reply(parameters, continues: continues, error: error), codingPhrases: codesPhrases)) ?? [0]
  }
}
