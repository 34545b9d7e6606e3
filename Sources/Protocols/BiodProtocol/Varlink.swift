@_exported import BiodReports
import FoundationEssentials

/// Varlink's envelopes. Each message is one JSON object and a NUL byte.
package enum Varlink {
  package static let interface: String = "org.biod"
  package static let socketName: String = "biod.sock"
  package static let defaultRuntimeFolder: String = "/run/biod"
  /// Of one call.
  package static let sizeLimit: Int = 2 << 20

  /// One message, with its NUL.
  package static func encode(_ message: some Encodable, codingPhrases: Bool = false) throws -> [UInt8] {
    let encoder = JSONEncoder()
    if codingPhrases, let key = Phrase.codesPhrases { encoder.userInfo[key] = true }
    encoder.outputFormatting = .withoutEscapingSlashes
    return Array(try encoder.encode(message)) + [0]
  }

  package struct Call<Parameters: Codable & Sendable>: Codable, Sendable {
    package let method: String
    package let parameters: Parameters?
    package var more: Bool?
    package var oneway: Bool?
    /// biod's own addition: sentences in the replies are to be a `PhraseCode`, and not English.
    package var codedPhrases: Bool?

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
    package let progress: RequestProgress?
    package let message: Phrase?

    package init(progress: RequestProgress? = nil, message: Phrase? = nil) {
      self.progress = progress
      self.message = message
    }
  }
}

/// A method of `org.biod`. The type's name is the method's, and its fields are the parameters.
package protocol VarlinkMethod: Codable, Sendable {
  associatedtype Answer: Codable & Sendable = Nothing
}

extension VarlinkMethod {
  package static var name: String { "\(Self.self)" }
}

package struct Nothing: Codable, Sendable {
  package init() {}
}

/// News of a request that is under way.
public struct RequestProgress: Codable, Equatable, Sendable {
  public enum Event: String, Codable, Sendable {
    /// The reader listens.
    case touch
    /// The reader does not listen for this request, or an earlier finger is still on it.
    case waiting
    /// A scan was of no use, or the reader is resting.
    case advice
    /// That was a wrong finger, and there is another try.
    case miss
    /// An enrolment, or other long work, has got as far as `done` of `total`.
    case stage
  }

  /// Why a request is `waiting`.
  package enum Wait: String, Codable, Sendable {
    case inLine, soon, paused
  }

  private enum CodingKeys: String, CodingKey {
    case event, done, total, wait
    case phrase = "message"
  }

  public let event: Event
  package let phrase: Phrase
  public let done: Int?
  public let total: Int?
  package let wait: Wait?

  /// A sentence for the user, in English.
  public var message: String { phrase.description }

  /// Whether the reader will listen for this request again only if the user picks it.
  public var isPaused: Bool { wait == .paused }

  package init(_ event: Event, _ phrase: Phrase, done: Int? = nil, total: Int? = nil, wait: Wait? = nil) {
    self.wait = wait
    self.event = event
    self.phrase = phrase
    self.done = done
    self.total = total
  }
}
