import BiodCCurl

package enum HTTPClient {
  /// Blocks until the whole answer, of up to 1 MiB, is in.
  package static func send(
    _ method: String, _ url: String, headers: [String: String] = [:], body: String? = nil, timeout: Duration
  ) throws(TransferError) -> (status: Int, body: [UInt8]) {
    let transfer = Transfer(url: url, protocols: "http,https", sending: [], timeout: timeout)
    // Plain HTTP goes only to loopback, and a proxy would take it off the machine.
    if !url.hasPrefix("https:") { transfer.set(CURLOPT_PROXY, "") }
    if let body {
      transfer.set(CURLOPT_POSTFIELDSIZE, body.utf8.count)
      transfer.set(CURLOPT_COPYPOSTFIELDS, body)
    }
    transfer.set(CURLOPT_CUSTOMREQUEST, method)
    let safe = headers.filter { $0.value.utf8.allSatisfy { $0 >= 0x20 } }
    transfer.set(CURLOPT_HTTPHEADER, list: safe.map { "\($0): \($1)" })
    return try transfer.perform()
  }
}
