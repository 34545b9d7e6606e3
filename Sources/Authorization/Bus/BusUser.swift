import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol

/// A user that polkit lets a client on the bus act for.
@Loop package struct BusUser {
  package let client: BusClient
  /// Whether the client may take the reader from another.
  package let isLockScreen: Bool
  package let name: String
  let caller: Caller

  fileprivate init(_ name: String, of client: BusClient, settings: DaemonSettings) async throws {
    self.name = name
    self.client = client
    caller = try await client.caller()
    isLockScreen = settings.isLockScreen(caller)
  }
}

/// Whom a client on the bus may act for. An empty name is the client's own user.
@Loop package struct BusUsers {
  let approver: Approver
  let credentials: CredentialStore
  let settings: DaemonSettings

  package func fingers(of name: String, on reader: ReaderHandle, for client: BusClient) async throws
    -> [Finger]
  {
    let user = try await user(named: name, for: client) { try await client.require(.verify) }
    let owner = try await approver.owner(named: user.name, for: user.caller)
    let fingers = try credentials.of(owner).fingers(nil, on: reader.reader).map(\.finger)
    if !fingers.isEmpty { client.lastListing = (Name(name), user.name, .now) }
    return fingers
  }

  /// For a claim on a reader, which takes permission to verify or to enrol.
  package func claimUser(named name: String, for client: BusClient) async throws -> BusUser {
    // pam_fprintd lists and then claims at once, and polkit has only just answered the same two questions.
    if let listing = client.lastListing.take(), listing.name == Name(name),
      .now < listing.time + .milliseconds(100)
    {
      return try await BusUser(listing.user, of: client, settings: settings)
    }
    return try await user(named: name, for: client) {
      if await !client.may(.verify) { try await client.require(.enroll) }
    }
  }

  package func user(named name: String, for client: BusClient) async throws -> BusUser {
    try await user(named: name, for: client) {}
  }

  /// `check` asks polkit a second question, and the two go out together.
  private func user(
    named name: String, for client: BusClient, and check: @escaping @Loop () async throws -> Void
  )
    async throws -> BusUser
  {
    let checked = Promise.spawn(check)
    let own = try await Account.lookUp(uid: client.caller().uid)?.owner.name
    if !name.isEmpty, Name(name) != own.map(Name.init) { try await client.require(.actForOthers) }
    try await checked.value()
    return try await BusUser(name.isEmpty ? own ?? "" : name, of: client, settings: settings)
  }
}
