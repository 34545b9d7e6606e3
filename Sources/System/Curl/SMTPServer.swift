import BiodCCurl

package struct SMTPServer: Sendable {
  /// Those that take a password. libcurl would prefer GSSAPI, which takes a Kerberos ticket, and try no other.
  private static let mechanisms = ["PLAIN", "LOGIN", "CRAM-MD5", "DIGEST-MD5", "NTLM"]

  private let url: String
  private let needsTLS: Bool
  private let login: (user: String, password: String)?

  /// `url` is `smtps://`, or `smtp://`, which takes STARTTLS if `needsTLS`. Its path is the name for EHLO.
  package init(url: String, needsTLS: Bool, login: (user: String, password: String)?) {
    (self.url, self.needsTLS, self.login) = (url, needsTLS, login)
  }

  /// Blocks until the server has taken the message, which has CRLF line ends.
  package func send(_ message: [UInt8], from sender: String, to recipient: String, timeout: Duration)
    throws(SMTPFailure)
  {
    let transfer = Transfer(url: url, protocols: "smtp,smtps", sending: message, timeout: timeout)
    transfer.set(CURLOPT_PROXY, "")
    if needsTLS { transfer.set(CURLOPT_USE_SSL, curl_use_ssl_all) }
    if let login {
      transfer.set(CURLOPT_USERNAME, login.user)
      transfer.set(CURLOPT_PASSWORD, login.password)
      transfer.set(CURLOPT_LOGIN_OPTIONS, Self.mechanisms.map { "AUTH=" + $0 }.joined(separator: ";"))
    }
    transfer.set(CURLOPT_MAIL_FROM, "<\(sender)>")
    transfer.set(CURLOPT_MAIL_RCPT, list: ["<\(recipient)>"])
    transfer.set(CURLOPT_UPLOAD, 1)
    var failure = SMTPFailure()
    transfer.observe { failure.note($0, isOurs: $1) }
    do { _ = try transfer.perform() } catch {
      failure.cause = error.description
      throw failure
    }
  }
}
