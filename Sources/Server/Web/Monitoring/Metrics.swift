import BiodAccounts
import BiodHTTPServer
import BiodPosix

/// What each route has answered, and how fast. The counts outlast a reload.
struct Metrics: Sendable {
  private struct Counts {
    var byStatus: [Int: Int] = [:]
    var buckets = [Int](repeating: 0, count: bounds.count + 1)
    var seconds = 0.0
  }

  private static let bounds: [Double] = [0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5]

  let health: Health
  let http: Lock<HTTPServer?>
  private let byLabels = Lock([String: Counts]())

  func countAnswer(of route: Route, status: Int, seconds: Double) {
    byLabels.withLock { all in
      var counts = all.removeValue(forKey: route.labels) ?? Counts()
      counts.byStatus[status, default: 0] += 1
      counts.buckets[Self.bounds.firstIndex { seconds <= $0 } ?? Self.bounds.count] += 1
      counts.seconds += seconds
      all[route.labels] = counts
    }
  }

  func route(addresses: Addresses, outbox: Outbox) -> Route {
    Route("GET", "/metrics") { call in
      guard addresses.maySeeMetrics(call.request) else {
        throw Problem(
          .notFound, "Metrics are for the addresses in metrics-from and, with no proxy, for loopback.")
      }
      return HTTPResponse(200, type: "text/plain; version=0.0.4", body: Array(report(outbox).utf8))
    }
  }

  /// Prometheus's text format.
  private func report(_ outbox: Outbox) -> String {
    let others: [(name: String, help: String, value: Int64?)] = [
      ("biod_database_up", "Whether the database answers.", health.isUp ? 1 : 0),
      ("biod_database_writable", "Whether it takes writes.", health.isWritable ? 1 : 0),
      ("biod_connections", "Open connections.", http.withLock { $0 }.map { Int64($0.connections) }),
      ("biod_outbox_letters", "Mails not yet sent.", health.isUp ? try? outbox.lettersWaiting() : nil),
      ("biod_log_lines_dropped_total", "Lines that the log did not take.", Int64(droppedLogLines)),
    ]
    let used = byLabels.withLock { $0 }.sorted { $0.key < $1.key }
    var lines = ["# HELP biod_requests_total Requests answered.", "# TYPE biod_requests_total counter"]
    for (labels, counts) in used {
      lines += counts.byStatus.sorted { $0.key < $1.key }.map {
        #"biod_requests_total{\#(labels),status="\#($0)"} \#($1)"#
      }
    }
    lines += ["# HELP biod_request_seconds Time taken to answer.", "# TYPE biod_request_seconds histogram"]
    for (labels, counts) in used {
      var total = 0
      for (bound, count) in zip(Self.bounds.map { String($0) } + ["+Inf"], counts.buckets) {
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
