import BiodCCurl
import BiodPosix

/// A transfer that did not complete. It never quotes a URL or a credential.
package struct TransferError: Error, CustomStringConvertible {
  package let description: String
  /// Whether the peer was reached, and could not be trusted.
  package let isUntrusted: Bool
}

/// One use of libcurl. It follows no redirect, and trusts the system's authorities or `SSL_CERT_FILE`.
final class Transfer {
  private static let isReady = curl_global_init(Int(CURL_GLOBAL_SSL)) == CURLE_OK
  private static let answerLimit = 1 << 20

  private let handle = isReady ? curl_easy_init() : nil
  private var lists: [UnsafeMutablePointer<curl_slist>?] = []
  private var upload: ArraySlice<UInt8>
  private var answer: [UInt8] = []
  private var observer: ((_ line: String, _ isOurs: Bool) -> Void)?

  init(url: String, protocols: String, sending upload: [UInt8], timeout: Duration) {
    self.upload = upload[...]
    set(CURLOPT_URL, url)
    set(CURLOPT_PROTOCOLS_STR, protocols)
    set(CURLOPT_NOSIGNAL, 1)
    set(CURLOPT_TIMEOUT_MS, Int(timeout / .milliseconds(1)))
    if let file = ThisProcess.environment("SSL_CERT_FILE") { set(CURLOPT_CAINFO, file) }
    for option in [CURLOPT_READDATA, CURLOPT_WRITEDATA] {
      curl_set_pointer(handle, option, Unmanaged.passUnretained(self).toOpaque())
    }
    curl_set_callback(handle, CURLOPT_READFUNCTION) { buffer, _, count, context in
      guard let context else { return 0 }
      let transfer = Unmanaged<Transfer>.fromOpaque(context).takeUnretainedValue()
      let part = transfer.upload.prefix(count)
      UnsafeMutableRawBufferPointer(start: buffer, count: count).copyBytes(from: part)
      transfer.upload = transfer.upload.dropFirst(part.count)
      return part.count
    }
    curl_set_callback(handle, CURLOPT_WRITEFUNCTION) { buffer, _, count, context in
      guard let context else { return 0 }
      let transfer = Unmanaged<Transfer>.fromOpaque(context).takeUnretainedValue()
      transfer.answer += UnsafeRawBufferPointer(start: buffer, count: count)
      return transfer.answer.count <= Transfer.answerLimit ? count : 0
    }
  }

  deinit {
    curl_easy_cleanup(handle)
    for list in lists { curl_slist_free_all(list) }
  }

  func set(_ option: CURLoption, _ number: Int) { curl_set_number(handle, option, number) }

  func set(_ option: CURLoption, _ text: String) { curl_set_pointer(handle, option, text) }

  func set(_ option: CURLoption, list: [String]) {
    lists.append(list.reduce(nil) { curl_slist_append($0, $1) })
    curl_set_pointer(handle, option, lists[lists.count - 1])
  }

  /// Shows `observer` the start of each command that is sent, and of each line of the replies.
  func observe(_ observer: @escaping (_ line: String, _ isOurs: Bool) -> Void) {
    self.observer = observer
    set(CURLOPT_VERBOSE, 1)
    curl_set_pointer(handle, CURLOPT_DEBUGDATA, Unmanaged.passUnretained(self).toOpaque())
    curl_set_observer(handle) { _, kind, bytes, count, context in
      guard let context, kind == CURLINFO_HEADER_IN || kind == CURLINFO_HEADER_OUT else { return 0 }
      let line = String(decoding: UnsafeRawBufferPointer(start: bytes, count: min(count, 32)), as: UTF8.self)
      Unmanaged<Transfer>.fromOpaque(context).takeUnretainedValue().observer?(
        line, kind == CURLINFO_HEADER_OUT)
      return 0
    }
  }

  func perform() throws(TransferError) -> (status: Int, body: [UInt8]) {
    let code = curl_easy_perform(handle)
    guard code == CURLE_OK else {
      let untrusted = [CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE, CURLE_SSL_CONNECT_ERROR]
      throw TransferError(
        description: String(cString: curl_easy_strerror(code)), isUntrusted: untrusted.contains(code))
    }
    return (curl_response_code(handle), answer)
  }
}
