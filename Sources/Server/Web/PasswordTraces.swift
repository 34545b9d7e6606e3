import BiodHTTPServer
import BiodSodium

/// A password is copied by each decoder that it passes, and no Swift `String` can be wiped. So the server has the
/// allocator overwrite all that is freed. That leaves the thread's stack, and the few freed blocks that the
/// allocator keeps for each thread until it ends.
extension HTTPResponse {
  private static let field = Array("password".utf8)

  /// Call this once the request has been answered. Closing the connection ends its thread, and frees its buffers.
  mutating func wipeTraces(ofPasswordIn request: HTTPRequest) {
    guard request.body?.firstRange(of: Self.field) != nil else { return }
    wipeStack(bytes: 256 << 10)
    headers.append(("Connection", "close"))
  }
}
