import BiodProtocol
import Enrollment
import EventLoop
import FoundationEssentials

/// `biod.sock`: Varlink's framing, its errors and its introspection.
@Loop struct VarlinkDoor {
  /// One of the errors that Varlink itself defines.
  private struct ServiceError: Error {
    let name: String
    let parameters: [String: String]
  }

  private struct Info: Codable {
    var vendor = "biod"
    var product = "biod"
    var version = Varlink.version
    var url = "man:biod(8)"
    var interfaces = ["org.varlink.service", Varlink.interface]
  }

  let authority: Authority

  func serve(_ connection: Connection) async throws {
    var searched = 0
    func length(_ bytes: [UInt8]) -> Int? {
      let end = bytes[searched...].firstIndex(of: 0)
      searched = end == nil ? bytes.count : 0
      return end.map { $0 + 1 }
    }
    while let bytes = try await connection.receive(limit: Varlink.sizeLimit, length: length) {
      let message = Data(bytes.dropLast())
      // What is not a call at all cannot be answered in step, so it ends the connection.
      let call = try JSONDecoder().decode(Varlink.Call<Nothing>.self, from: message)
      let streams = call.more == true && call.oneway != true
      let methods = VarlinkMethods(
        authority: authority, caller: Caller(pid: connection.pid, uid: connection.uid, door: .varlink),
        report: { if streams { connection.send(encode(Varlink.Aside(progress: $0), continues: true)) } })
      let pulse = streams ? Array(#"{"continues":true,"parameters":{}}"#.utf8) + [0] : []
      let reply = try await connection.serve(pulse: pulse) { await answer(to: call.method, message, methods) }
      if call.oneway != true { connection.send(reply) }
      try await connection.flush()
    }
  }

  private func answer(to method: String, _ message: Data, _ methods: VarlinkMethods) async -> [UInt8] {
    func run<Method: VarlinkMethod>(_ body: @Loop (Method) async throws -> Method.Answer) async throws
      -> [UInt8]
    {
      encode(try await body(parameters(in: message)))
    }
    do {
      let prefix = Varlink.interface + "."
      switch method.hasPrefix(prefix) ? String(method.dropFirst(prefix.count)) : "." + method {
      case GetStatus.name: return try await run(methods.getStatus)
      case Verify.name: return try await run(methods.verify)
      case Sign.name: return try await run(methods.sign)
      case Unlock.name: return try await run(methods.unlock)
      case GetKey.name: return try await run(methods.getKey)
      case Enroll.name: return try await run(methods.enroll)
      case DeleteFinger.name: return try await run(methods.deleteFinger)
      case SetPasscode.name: return try await run(methods.setPasscode)
      case Forget.name: return try await run(methods.forget)
      case ImportPrint.name: return try await run(methods.importPrint)
      case ListChip.name: return try await run(methods.listChip)
      case PruneChip.name: return try await run(methods.pruneChip)
      case ReadAudit.name: return try await run(methods.readAudit)
      case VerifyAudit.name: return try await run(methods.verifyAudit)
      case ".org.varlink.service.GetInfo": return encode(Info())
      case ".org.varlink.service.GetInterfaceDescription":
        return encode(try describe(parameters(in: message)))
      default: throw ServiceError(name: "MethodNotFound", parameters: ["method": method])
      }
    } catch let error as ServiceError {
      return encode(error.parameters, error: "org.varlink.service." + error.name)
    } catch {
      let refusal = Refusal(explaining: error)
      return encode(
        Varlink.Aside(message: refusal.description), error: "\(Varlink.interface).\(refusal.kind.rawValue)")
    }
  }

  private func describe(_ parameters: [String: String]) throws -> [String: String] {
    let name = parameters["interface"] ?? ""
    let texts = [
      Varlink.interface: PackageResources.org_biod_varlink,
      "org.varlink.service": PackageResources.org_varlink_service_varlink,
    ]
    guard let text = texts[name] else {
      throw ServiceError(name: "InterfaceNotFound", parameters: ["interface": name])
    }
    return ["description": String(decoding: text, as: UTF8.self)]
  }

  private func parameters<Parameters: Codable & Sendable>(in message: Data) throws -> Parameters {
    let path: [any CodingKey]
    do {
      let decoder = JSONDecoder()
      return try decoder.decode(Varlink.Call<Parameters>.self, from: message).parameters
        ?? decoder.decode(Parameters.self, from: Data("{}".utf8))
    } catch DecodingError.keyNotFound(let key, _) {
      path = [key]
    } catch DecodingError.typeMismatch(_, let context), DecodingError.valueNotFound(_, let context),
      DecodingError.dataCorrupted(let context)
    {
      path = context.codingPath
    }
    throw ServiceError(name: "InvalidParameter", parameters: ["parameter": path.last?.stringValue ?? ""])
  }

  /// The replies hold only text, integers and flags, which always encode.
  private func encode(_ parameters: some Codable & Sendable, continues: Bool? = nil, error: String? = nil)
    -> [UInt8]
  {
    Array(
      (try? JSONEncoder().encode(Varlink.Reply(parameters, continues: continues, error: error))) ?? Data())
      + [0]
  }
}
