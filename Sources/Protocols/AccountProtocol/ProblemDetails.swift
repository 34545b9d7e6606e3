/// A `Problem` as RFC 9457 has it.
package struct ProblemDetails: Codable {
  private static let prefix = "urn:biod:problem:"

  private let type: String
  private let title: String
  private let status: Int
  private let detail: String
  private let errors: [Problem.Fault]?
  private let retryAfter: Int?

  package init(_ problem: Problem) {
    type = Self.prefix + problem.kind.rawValue
    title = String(problem.kind.rawValue.map { $0 == "-" ? " " : $0 })
    (status, detail, retryAfter) = (problem.status, problem.description, problem.retryAfter)
    errors = problem.faults.isEmpty ? nil : problem.faults
  }

  package var problem: Problem {
    let kind = Problem.Kind(rawValue: String(type.dropFirst(Self.prefix.count)))
    return Problem(kind ?? .unavailable, detail, faults: errors ?? [], retryAfter: retryAfter)
  }
}
