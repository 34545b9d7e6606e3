/// Varlink's envelopes. Each message is one JSON object and a NUL byte.
package enum Varlink {
  package static let interface: String = "org.biod"
  package static let socketName: String = "biod.sock"
  package static let defaultRuntimeFolder: String = "/run/biod"
  /// Of one call.
  package static let sizeLimit: Int = 256 << 10
  package static let version: String = "0.1.0"

  package struct Call<Parameters: Codable & Sendable>: Codable, Sendable {
    package let method: String
    package let parameters: Parameters?
    package var more: Bool?
    package var oneway: Bool?

    package init(method: String, parameters: Parameters) {
      self.method = method
      self.parameters = parameters
    }
  }

  package struct Reply<Parameters: Codable & Sendable>: Codable, Sendable {
    package let parameters: Parameters
    package let continues: Bool?
    package let error: String?

    package init(_ parameters: Parameters, continues: Bool? = nil, error: String? = nil) {
      self.parameters = parameters
      self.continues = continues
      self.error = error
    }
  }

  /// The parameters of a reply that continues, or of an error.
  package struct Aside: Codable, Sendable {
    package let progress: Progress?
    package let message: String?

    package init(progress: Progress? = nil, message: String? = nil) {
      self.progress = progress
      self.message = message
    }
  }
}

/// A method of `org.biod`. The type's name is the method's, and its fields are the parameters.
package protocol VarlinkMethod: Codable, Sendable {
  associatedtype Answer: Codable & Sendable = Nothing
  static var name: String { get }
}

package struct Nothing: Codable, Sendable {
  package init() {}
}

/// News of a request that is under way.
package struct Progress: Codable, Sendable {
  package enum Event: String, Codable, Sendable {
    case touch, waiting, advice, miss, stage
  }

  package let event: Event
  package let message: String
  package let done: Int?
  package let total: Int?

  package init(_ event: Event, _ message: String, done: Int? = nil, total: Int? = nil) {
    self.event = event
    self.message = message
    self.done = done
    self.total = total
  }
}
