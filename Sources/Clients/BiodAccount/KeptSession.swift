/// A session as the client keeps it. Times are milliseconds since 1970.
struct KeptSession: Codable, Sendable {
  var grant: Grant
  var received: Int64
  /// When the user last did something, and when the server last heard that.
  var active: Int64
  var reported: Int64

  var expires: Int64 { received + Int64(grant.expiresIn) * 1000 }

  /// The wall clock runs through suspend. One that was set back ends the session too.
  func isIdle(at now: Int64) -> Bool {
    now >= active + Int64(grant.idleLimit) * 1000 || now < active - 60_000
  }

  /// In the last third of the access token's life.
  func needsRefresh(at now: Int64) -> Bool { now >= received + Int64(grant.expiresIn) * 667 }

  /// Every 30 s at most, unless the operator's idle limit is under a minute.
  func needsReport(at now: Int64) -> Bool {
    active > reported && now >= reported + min(30_000, Int64(grant.idleLimit) * 500)
  }
}
