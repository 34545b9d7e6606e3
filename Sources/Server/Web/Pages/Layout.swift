import BiodAccounts
import BiodBase64
import BiodHTTPServer
import BiodSodium

/// The frame of every page, and the headers that guard it.
struct Layout: Sendable {
  static let assets = [
    "site.css": ("text/css; charset=utf-8", PackageResources.site_css),
    "site.js": ("text/javascript; charset=utf-8", PackageResources.site_js),
    "passkeys.js": ("text/javascript; charset=utf-8", PackageResources.passkeys_js),
    "icon.svg": ("image/svg+xml", PackageResources.icon_svg),
  ]
  /// In the assets' URLs, so that browsers may keep them for good.
  private static let edition = Base64.url.encode(
    Array(sha256(assets.sorted { $0.key < $1.key }.flatMap(\.value.1)).prefix(6)))
  static let passkeyScript: HTML = #"<script src="/assets/passkeys.js?\#(edition)" defer></script>"#
  private static let policy = """
    default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; frame-ancestors 'none'; base-uri 'none'
    """

  private let name: String
  private let top: HTML
  private let headers: [(String, String)]

  init(name: String, isTLS: Bool) {
    self.name = name
    top = """
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta name="color-scheme" content="light dark">
      <link rel="icon" href="/assets/icon.svg?\(Self.edition)">
      <link rel="stylesheet" href="/assets/site.css?\(Self.edition)">
      <script src="/assets/site.js?\(Self.edition)" defer></script>
      </head>
      <body>
      <header><a href="/"><img src="/assets/icon.svg?\(Self.edition)" alt="" width="32" height="32">\(name)</a></header>
      """
    // A mailed link's token is in the page's own URL, so no referrer may leave.
    headers =
      [
        ("Content-Security-Policy", Self.policy), ("Referrer-Policy", "no-referrer"),
        ("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store"),
      ]
      + (isTLS ? [("Strict-Transport-Security", "max-age=31536000")] : [])
  }

  /// A `problem` sets the status, and is announced: at the top unless each field shows its own part.
  func page(
    _ title: String, problem: Problem? = nil, notice: String? = nil, isWide: Bool = false, _ content: HTML
  ) -> HTTPResponse {
    let alert = problem.map { $0.faults.isEmpty ? $0.description : "Please check what is marked below." }
    let html: HTML = """
      <!doctype html>
      <html lang="en">
      <head>
      <meta charset="utf-8">
      <title>\(problem == nil ? "" : "Error: ")\(title) · \(name)</title>
      \(top)
      <main\(if: isWide, #" class="wide""#)>
      <h1>\(title)</h1>
      \(alert.map { #"<p class="alert" role="alert" tabindex="-1">\#($0)</p>"# })\
      \(notice.map { #"<p class="notice" role="status">\#($0)</p>"# })
      \(content)
      </main>
      </body>
      </html>

      """
    // 401 would call for an HTTP challenge, which a form is not.
    let status = problem.map { $0.status == 401 ? 403 : $0.status } ?? 200
    return HTTPResponse(status, type: "text/html; charset=utf-8", body: html.bytes, headers: headers)
  }

  /// The operator's file, which gets none of the pages' rights if it is opened by itself.
  static func logo(_ svg: [UInt8]?) throws -> HTTPResponse {
    guard let svg else { throw Problem.noSuchAddress }
    return HTTPResponse(
      200, type: "image/svg+xml", body: svg,
      headers: [("Content-Security-Policy", "sandbox"), ("Cache-Control", "public, max-age=3600")])
  }

  static func asset(_ name: String) throws -> HTTPResponse {
    guard let (type, bytes) = assets[name] else { throw Problem.noSuchAddress }
    return HTTPResponse(
      200, type: type, body: bytes,
      headers: [
        ("Cache-Control", "public, max-age=31536000, immutable"), ("X-Content-Type-Options", "nosniff"),
      ])
  }
}

extension HTTPResponse {
  static func seeOther(_ location: String) -> HTTPResponse {
    HTTPResponse(
      303,
      headers: [("Location", location), ("Cache-Control", "no-store"), ("Referrer-Policy", "no-referrer")])
  }
}
