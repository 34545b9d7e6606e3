import BiodAuthorization
import BiodEventLoop
import BiodPosix
import BiodProtocol
import FoundationEssentials

/// One call on `biod.sock`, with its caller.
@Loop struct VarlinkCall {
  /// One of the errors that Varlink itself defines.
  struct ServiceError: Error {
    let name: String
    let parameters: [String: String]
  }

  let method: String
  let message: Data
  /// Sent with the message.
  let file: Descriptor?
  let caller: Caller

  /// The method's name within `org.biod`, or nil if it is of another interface.
  var name: String? {
    method.hasPrefix(Varlink.interface + ".") ? String(method.dropFirst(Varlink.interface.count + 1)) : nil
  }

  var notFound: ServiceError { ServiceError(name: "MethodNotFound", parameters: ["method": method]) }

  func parameters<Parameters: Codable & Sendable>() throws -> Parameters {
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
}
