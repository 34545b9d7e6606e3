import BiodAuthCore
import BiodEnrollment
import BiodEventLoop

/// The daemon while the TPM unseals its key. Records' names are in the clear, so it can say what a user has
/// enrolled. That chooses a prompt and nothing more: whatever is then offered goes to `Logins`.
@Loop package struct Unsealing {
  let store: SealedStore
  let settings: DaemonSettings

  package func loginMethods(of user: String, for caller: Caller) async throws -> LoginMethods {
    let (finger, passcode) = try await Credentials.enrolled(by: caller.account(named: user).owner, in: store)
    let isServed = !settings.takesOnlyPassword(caller)
    return LoginMethods(
      finger: finger && isServed, passcode: passcode && isServed, areFingersLocked: false,
      isServiceListed: settings.lists(caller), fingerOnceLidOpens: false)
  }
}
