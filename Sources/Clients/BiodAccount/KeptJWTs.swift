import BiodPosix

/// The last JWT for each audience, in this process's memory. Times are in milliseconds.
final class KeptJWTs: Sendable {
  private struct Kept {
    let token: String
    /// Another process may sign in anew, as someone else.
    let session: Substring
    let asked: Int64
    let expires: Int64
  }

  private let all = Lock([Audience: Kept]())

  /// Nil unless it has more than `seconds` left.
  func token(for audience: Audience, in session: KeptSession, at now: Int64, lasting seconds: Int64)
    -> String?
  {
    guard let kept = all.withLock({ $0[audience] }), kept.session == Self.id(of: session), kept.asked <= now,
      now + seconds * 1000 < kept.expires
    else { return nil }
    return kept.token
  }

  func keep(_ answer: AudienceToken, for audience: Audience, in session: KeptSession, askedAt asked: Int64) {
    // The token's own times are in whole seconds, rounded down.
    let expires = asked + (Int64(answer.expiresIn) - 1) * 1000
    all.withLock {
      $0 = $0.filter { asked < $0.value.expires }
      $0[audience] = Kept(token: answer.token, session: Self.id(of: session), asked: asked, expires: expires)
    }
  }

  private static func id(of session: KeptSession) -> Substring {
    session.grant.accessToken.prefix { $0 != "." }
  }
}
