import BiodAccount
import BiodCurl
import BiodPosix
import BiodWeb
import FoundationEssentials
import Testing

/// The client against the real server on loopback, both on one injected clock. The keychain and the finger
/// need the daemon, so they are in the system tests.
final class AccountClientTests {
  let folder: TestFolder
  let clock = TestClock()
  var server: Server?
  var url = "http://127.0.0.1:0"
  let form = Registration(email: "ada@example.com", name: "Ada", password: "Correct horse 7!")

  init() throws {
    ThisProcess.surviveFailedWrites()
    folder = try TestFolder()
  }

  deinit { server?.stop() }

  func start(idleSeconds: Int = 300) throws {
    try Files.writeDurably(
      Array("guests = yes\nidle-seconds = \(idleSeconds)".utf8), named: "conf", in: folder.path)
    let settings = try ServerSettings(
      path: folder.path + "/conf", listen: String(url.dropFirst("http://".count)))
    let server = try Server(settings, folder: folder.path, clock: clock.read, hashCost: .slight)
    (self.server, url) = (server, server.origin.description)
  }

  func goOffline() { server.take()?.stop() }

  func newClient() throws -> AccountClient {
    try AccountClient(
      app: "clinic", server: url, tokens: .memory, biod: Biod(runtimeDirectory: folder.path),
      folder: folder.path, clock: clock.read)
  }

  /// How many such requests the server has answered.
  func count(_ method: String, _ route: String) throws -> Int {
    let lines = String(
      decoding: try HTTPClient.send("GET", url + "/metrics", timeout: .seconds(20)).body, as: UTF8.self
    ).split(separator: "\n")
    let line = lines.first {
      $0.hasPrefix(#"biod_request_seconds_count{method="\#(method)",route="\#(route)"}"#)
    }
    return line?.split(separator: " ").last.flatMap { Int($0) } ?? 0
  }

  func status(of token: String) throws -> Int {
    try HTTPClient.send(
      "GET", url + "/v1/session", headers: ["Authorization": "Bearer " + token], timeout: .seconds(20)
    ).status
  }

  func pass(seconds: Int64, on client: AccountClient, isActive: Bool) async {
    for _ in 0..<seconds / 10 {
      clock.advance(seconds: 10)
      if isActive { client.noteActivity() }
      await client.tick()
    }
  }

  @Test(arguments: [false, true]) func everyOperationPassesThroughSigningInToTheRightState(isInMemory: Bool)
    async throws
  {
    try start()
    let service: any AccountService = isInMemory ? InMemoryAccountService() : try newClient()
    var states = service.states().makeAsyncIterator()
    #expect(await states.next() == .signedOut(nil))
    #expect(!service.knowsAccount)
    var dice = Dice(seed: 21)
    var (forms, signedIn) = ([form], Optional(try await service.register(form)))
    #expect(
      await [states.next(), states.next()] == [.signingIn, signedIn.map { .signedIn($0, isOffline: false) }])
    for serial in 0..<150 {
      let (known, fresh) = (dice.pick(forms), dice.registration(serial))
      let steps: [(refusal: Problem.Kind?, email: String?, run: () async throws -> User)] = [
        (nil, fresh.email, { try await service.register(fresh) }),
        (.conflict, nil, { try await service.register(known) }),
        (
          .invalidFields, nil,
          { try await service.register(Registration(email: "ada", name: "", password: "")) }
        ),
        (nil, nil, { try await service.continueAsGuest() }),
        (nil, known.email, { try await service.signIn(email: known.email, password: known.password ?? "") }),
        (.invalidCredentials, nil, { try await service.signIn(email: fresh.email, password: "wrong") }),
        (.unknownDevice, nil, { try await service.signInWithDevice(reason: "Test", using: .finger) }),
        (signedIn == nil ? .signInRequired : nil, signedIn?.email, { try await service.resume() }),
      ]
      let step = dice.pick(steps)
      var problem: Problem?
      do {
        let user = try await step.run()
        #expect(user.email == step.email)
        if user.email == fresh.email { forms.append(fresh) }
        if user.email == fresh.email, let guest = signedIn, guest.guest { #expect(user.id == guest.id) }
        signedIn = user
      } catch { problem = error as? Problem }
      #expect(problem?.kind == step.refusal)
      #expect(
        await [states.next(), states.next()] == [
          .signingIn, signedIn.map { .signedIn($0, isOffline: false) } ?? .signedOut(problem),
        ])
      if signedIn != nil, dice.number(below: 2) == 0 {
        await service.signOut()
        signedIn = nil
        #expect(await states.next() == .signedOut(nil))
        await #expect(throws: Problem.signInRequired) { try await service.accessToken() }
      }
    }
    #expect(service.knowsAccount)
  }

  @Test func activityIsReportedEveryThirtySecondsAndTheTokenIsRefreshedBeforeItExpires() async throws {
    try start()
    let client = try newClient()
    let user = try await client.register(form)
    await pass(seconds: 890, on: client, isActive: true)
    #expect(try count("GET", "/v1/session") == 890 / 30)
    #expect(try count("POST", "/v1/session/refresh") == 1)
    await pass(seconds: 100, on: client, isActive: true)
    #expect(client.state == .signedIn(user, isOffline: false))
    #expect(try await status(of: client.accessToken()) == 200)
  }

  @Test func withoutActivityTheLibraryEndsTheSessionAndTellsTheServer() async throws {
    try start()
    let client = try newClient()
    try await client.register(form)
    let token = try await client.accessToken()
    await pass(seconds: 290, on: client, isActive: false)
    #expect(try status(of: token) == 200)  // A background job's use keeps only the server's side alive.
    await pass(seconds: 10, on: client, isActive: false)
    #expect(client.state == .signedOut(.sessionExpired))
    #expect(try status(of: token) == 401)
  }

  @Test(arguments: [8 * 3600, -3600]) func aTouchAfterASuspendOrAChangeOfClockDoesNotBringTheSessionBack(
    seconds: Int64
  ) async throws {
    try start()
    let client = try newClient()
    try await client.register(form)
    goOffline()
    clock.advance(seconds: seconds)
    client.noteActivity()
    // Nothing is called: the library's own timer must notice.
    #expect(await client.states().contains(.signedOut(.sessionExpired)))
  }

  @Test func offlineTheUserIsStillKnownAndTheRefreshWaitsForTheNetwork() async throws {
    try start(idleSeconds: 3600)
    let client = try newClient()
    let user = try await client.register(form)
    let first = try await client.accessToken()
    goOffline()
    await pass(seconds: 700, on: client, isActive: true)
    #expect(client.state == .signedIn(user, isOffline: true))
    #expect(try await client.accessToken() == first)
    await #expect(throws: Problem.offline) {
      try await newClient().signIn(email: form.email, password: "any")
    }
    await pass(seconds: 200, on: client, isActive: true)
    await #expect(throws: Problem.offline) { try await client.accessToken() }
    try start(idleSeconds: 3600)
    await pass(seconds: 30, on: client, isActive: true)
    #expect(client.state == .signedIn(user, isOffline: false))
    #expect(try await status(of: client.accessToken()) == 200)
  }

  @Test func aJWTIsKeptUntilItsLastMinuteOrOfflineUntilItExpiresAndOnlyForItsSession() async throws {
    try start(idleSeconds: 3600)
    let (client, audience) = (try newClient(), "https://api.example.org")
    try await client.register(form)
    let first = try await client.accessToken(audience: audience)
    #expect(try await client.accessToken(audience: "https://other.example.org") != first)
    clock.advance(seconds: 230)
    #expect(try await client.accessToken(audience: audience) == first)
    clock.advance(seconds: 10)
    let second = try await client.accessToken(audience: audience)
    #expect(second != first)
    clock.advance(seconds: 1)
    try await client.signIn(email: form.email, password: form.password ?? "")
    let third = try await client.accessToken(audience: audience)
    #expect(third != second)
    goOffline()
    clock.advance(seconds: 290)
    #expect(try await client.accessToken(audience: audience) == third)
    clock.advance(seconds: 10)
    await #expect(throws: Problem.offline) { try await client.accessToken(audience: audience) }
  }

  @Test func anOutageLongerThanTheIdleLimitDoesNotSignOutAnActiveUser() async throws {
    try start()
    let client = try newClient()
    let user = try await client.register(form)
    goOffline()
    await pass(seconds: 1200, on: client, isActive: true)
    try start()
    await pass(seconds: 30, on: client, isActive: true)
    #expect(client.state == .signedIn(user, isOffline: false))
    #expect(try await status(of: client.accessToken()) == 200)
  }

  @Test func theInMemoryServiceStartsSignedInOrAtTheSignInScreen() async throws {
    let ada = User(id: "1", email: " Ada@Example.com", name: "Ada")
    let waiting = InMemoryAccountService(users: [(ada, "secret")], device: ada)
    #expect(waiting.knowsAccount && waiting.state == .signedOut(nil))
    #expect(try await waiting.signIn(email: "ada@example.com", password: "secret").id == "1")
    #expect(try await waiting.signInWithDevice(reason: "", using: .finger).id == "1")
    let bo = User(id: "2", email: "bo@example.com", name: "Bo")
    let inside = InMemoryAccountService(signedIn: bo)
    #expect(inside.state == .signedIn(bo, isOffline: false))
    #expect(try await inside.resume() == bo)
  }

  @Test func anAppsSchemeGoesToTheServerWhichMailsALinkThatNamesIt() async throws {
    try start()
    func client(_ scheme: String) throws -> AccountClient {
      try AccountClient(
        app: "clinic", server: url, tokens: .memory, linkScheme: scheme,
        biod: Biod(runtimeDirectory: folder.path), folder: folder.path, clock: clock.read)
    }
    #expect(throws: Problem.self) { try client("https") }
    try await client("org.example.clinic").register(form)
    let outbox = folder.path + "/outbox/"
    func isMailed() -> Bool {
      ((try? FileManager.default.contentsOfDirectory(atPath: outbox)) ?? []).contains {
        (try? Files.text(outbox + $0))?.contains("/verify?app=org.example.clinic&token=") == true
      }
    }
    for _ in 0..<2000 where !isMailed() { try await Task.sleep(for: .milliseconds(10)) }
    #expect(isMailed())
  }

  @Test func aSessionEndedElsewhereIsNoticedAndTokensInMemoryAreNotResumed() async throws {
    try start()
    let (client, other) = (try newClient(), try newClient())
    try await client.register(form)
    await #expect(throws: Problem.signInRequired) { try await other.resume() }
    #expect(other.lastEmail == form.email)
    try await other.signIn(email: form.email, password: form.password ?? "")
    try await other.changePassword(current: form.password, to: "Battery staple 8?")
    await pass(seconds: 30, on: client, isActive: true)
    #expect(client.state == .signedOut(.signInRequired))
  }

  @Test func theInMemoryServiceHasADeviceFailuresAndExpiry() async throws {
    let service: any AccountService = InMemoryAccountService()
    let controls = try #require(service as? InMemoryAccountService)
    let user = try await service.register(form)
    try await service.enableDevice(.finger)
    controls.expireSession()
    #expect(service.state == .signedOut(.sessionExpired))
    controls.failNext(with: .wrongFinger)
    await #expect(throws: Problem.wrongFinger) {
      try await service.signInWithDevice(reason: "", using: .finger)
    }
    #expect(try await service.signInWithDevice(reason: "", using: .finger) == user)
  }
}
