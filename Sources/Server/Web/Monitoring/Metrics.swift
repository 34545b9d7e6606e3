import BiodPosix

/// What one route has answered, and how fast.
final class Meter: Sendable {
  private static let bounds: [Double] = [0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5]

  let labels: String
  private let counts = Lock(
    (byStatus: [Int: Int](), buckets: [Int](repeating: 0, count: bounds.count + 1), seconds: 0.0))

  init(method: String, route: String) { labels = #"method="\#(method)",route="\#(route)""# }

  func add(status: Int, seconds: Double) {
    counts.withLock {
      $0.byStatus[status, default: 0] += 1
      $0.buckets[Self.bounds.firstIndex { seconds <= $0 } ?? Self.bounds.count] += 1
      $0.seconds += seconds
    }
  }

  /// Prometheus's text format.
  static func report(_ meters: [Meter], others: [(name: String, help: String, value: Int64?)]) -> String {
    let used = meters.map { ($0.labels, $0.counts.withLock { $0 }) }.filter { !$1.byStatus.isEmpty }
    var lines = ["# HELP biod_requests_total Requests answered.", "# TYPE biod_requests_total counter"]
    for (labels, counts) in used {
      lines += counts.byStatus.sorted { $0.key < $1.key }.map {
        #"biod_requests_total{\#(labels),status="\#($0)"} \#($1)"#
      }
    }
    lines += ["# HELP biod_request_seconds Time taken to answer.", "# TYPE biod_request_seconds histogram"]
    for (labels, counts) in used {
      var total = 0
      for (bound, count) in zip(bounds.map { String($0) } + ["+Inf"], counts.buckets) {
        total += count
        lines.append(#"biod_request_seconds_bucket{\#(labels),le="\#(bound)"} \#(total)"#)
      }
      lines += [
        "biod_request_seconds_sum{\(labels)} \(counts.seconds)",
        "biod_request_seconds_count{\(labels)} \(total)",
      ]
    }
    for case (let name, let help, let value?) in others {
      let type = name.hasSuffix("_total") ? "counter" : "gauge"
      lines += ["# HELP \(name) \(help)", "# TYPE \(name) \(type)", "\(name) \(value)"]
    }
    return lines.joined(separator: "\n") + "\n"
  }
}
