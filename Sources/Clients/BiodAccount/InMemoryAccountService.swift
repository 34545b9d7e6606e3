import BiodPosix
import FoundationEssentials

/// An ``AccountService`` with no server, daemon or disk, for an app's tests and previews. It checks forms by
/// the same rules as the server, under the default password policy, but does not ask how guessable a password is.
public final class InMemoryAccountService: AccountService {
  private struct World {
    var accounts: [(user: User, password: String?)] = []
    var session: (user: User, token: String)?
    var deviceOwner: User?
    var failure: Problem?
  }

  private let world: Lock<World>
  private let feed = StateFeed()
  private let began = Timestamp.now().universal

  /// By default it starts with no account.
  ///
  /// - Parameters:
  ///   - users: The accounts that exist, each with its password if it has one.
  ///   - signedIn: Whose session is live. They need not be among `users`, nor need `device`.
  ///   - device: Who has enabled this device.
  public init(users: [(user: User, password: String?)] = [], signedIn: User? = nil, device: User? = nil) {
    var start = World()
    let others: [(user: User, password: String?)] = [signedIn, device].compactMap { $0 }.map { ($0, nil) }
    for (given, password) in users + others where !start.accounts.contains(where: { $0.user.id == given.id })
    {
      var user = given
      user.email = given.email.map { EmailAddress($0)?.text ?? $0 }
      user.hasPassword = password != nil
      start.accounts.append((user, password))
    }
    start.deviceOwner = device
    if let user = start.accounts.first(where: { $0.user.id == signedIn?.id })?.user {
      start.session = (user, UUID().uuidString)
      feed.set(.signedIn(user, isOffline: false))
    }
    world = Lock(start)
  }

  /// Makes the next call that can fail throw this, such as a wrong finger or no network.
  public func failNext(with problem: Problem) { world.withLock { $0.failure = problem } }

  /// Ends the session, as the idle limit would.
  public func expireSession() { end(.sessionExpired) }

  public var state: AccountState { feed.state }

  public var knowsAccount: Bool { world.withLock { !$0.accounts.isEmpty } }

  public func states() -> AsyncStream<AccountState> { feed.states() }

  public func resume() async throws(Problem) -> User {
    try await enter { world in
      guard let user = world.session?.user else { throw Problem.signInRequired }
      return user
    }
  }

  public func register(_ form: Registration) async throws(Problem) -> User {
    try await enter { world in
      try Problem.unless(noneOf: form.faults(under: PasswordPolicy()))
      let email = EmailAddress(form.email)?.text
      guard !world.accounts.contains(where: { $0.user.email == email }) else { throw Problem.emailTaken }
      let guest = world.session.flatMap { $0.user.guest ? $0.user.id : nil }
      var user = User(id: guest ?? UUID().uuidString, email: email, name: form.name.trimmed)
      (user.hasPassword, user.created, user.lastSignIn) = (form.password != nil, self.began, self.began)
      world.accounts.append((user, form.password))
      return user
    }
  }

  public func continueAsGuest() async throws(Problem) -> User {
    try await enter { world in
      var user = User(id: UUID().uuidString, email: nil, name: "Guest")
      (user.guest, user.created, user.lastSignIn) = (true, self.began, self.began)
      world.accounts.append((user, nil))
      return user
    }
  }

  public func signIn(email: String, password: String) async throws(Problem) -> User {
    try await enter { world in
      let found = world.accounts.first {
        $0.user.email == EmailAddress(email)?.text && $0.password == password
      }
      guard let found else { throw Problem.invalidCredentials }
      return found.user
    }
  }

  public func signInWithDevice(reason: String, using proof: Proof) async throws(Problem) -> User {
    try await enter { world in
      guard let owner = world.deviceOwner else { throw Problem.unknownDevice }
      return world.accounts.last { $0.user.id == owner.id }?.user ?? owner
    }
  }

  public func enableDevice(_ method: DeviceMethod) throws(Problem) -> Device {
    let user = try session().user
    world.withLock { $0.deviceOwner = user }
    return Device(id: UUID().uuidString, name: "In memory", method: method, added: Timestamp.now().universal)
  }

  public func accessToken() throws(Problem) -> String { try session().token }

  /// It is no JWT, and differs for each audience.
  public func accessToken(audience: String) throws(Problem) -> String {
    try Audience(audience).url + "#" + session().token
  }

  /// No time passes here; see ``expireSession()``.
  public func noteActivity() {}

  @discardableResult
  public func signOut() -> Bool {
    end(nil)
    return true
  }

  private func end(_ reason: Problem?) {
    world.withLock { $0.session = nil }
    feed.set(.signedOut(reason))
  }

  private func failIfAsked() throws(Problem) {
    if let failure = world.withLock({ $0.failure.take() }) { throw failure }
  }

  private func session() throws(Problem) -> (user: User, token: String) {
    try failIfAsked()
    guard let session = world.withLock({ $0.session }) else { throw .signInRequired }
    return session
  }

  private func enter(_ find: @Sendable (inout World) throws -> User) async throws(Problem) -> User {
    try await feed.signingIn {
      world.withLock { $0.session }.map { .signedIn($0.user, isOffline: false) }
    } _: {
      try failIfAsked()
      return try world.withLock {
        let user = try find(&$0)
        $0.session = (user, UUID().uuidString)
        return user
      }
    }
  }
}
