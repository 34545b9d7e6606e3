import BiodPosix
@_exported import BiodProtocol
@_exported import BiodStatements

/// An app's way to the fingerprint daemon: to check that the user is there, and to use the keys and secrets
/// that their presence releases.
///
/// ```swift
/// var biod = Biod()
/// biod.onProgress = { print($0.message) }
/// try await biod.authenticate(reason: "Show the saved passwords")
/// ```
///
/// Every call throws a ``Refusal``, whose ``Refusal/kind`` says what happened and whose description can be
/// shown as it is. Cancelling the task withdraws the request and frees the reader. Calls may overlap.
public struct Biod: Sendable {
  /// Hears when to touch the reader, and what came of it. It is called on a background thread.
  public var onProgress: @Sendable (RequestProgress) -> Void = { _ in }
  /// Called each time the daemon says that a call goes on, with the socket and the seconds that the daemon has for
  /// its next word. By throwing, it withdraws the request.
  package var meanwhile: @Sendable (_ socket: Descriptor, _ patience: Int) throws -> Void = { _, _ in }
  let user: String?
  package let folder: String

  /// - Parameters:
  ///   - runtimeDirectory: Where the daemon's socket is. By default `BIOD_RUNTIME_DIR`, or else `/run/biod`.
  ///   - user: Whom to act for. Only root may name another than itself.
  public init(runtimeDirectory: String? = nil, user: String? = nil) {
    let named = runtimeDirectory ?? ThisProcess.environment("BIOD_RUNTIME_DIR")
    folder = named.flatMap { $0.isEmpty ? nil : $0 } ?? Varlink.defaultRuntimeFolder
    self.user = user
  }

  /// Returns if a finger could be used now, and otherwise throws the reason. It asks nothing of the user.
  ///
  /// Expect ``Refusal/Kind/notEnrolled``, ``Refusal/Kind/readerUnavailable``, ``Refusal/Kind/lockedOut``,
  /// ``Refusal/Kind/passwordOnly`` in a remote session, or ``Refusal/Kind/unavailable`` with no daemon.
  public func checkFingerAvailable() async throws(Refusal) {
    let status = try await call(GetStatus(user: user))
    if let kind = status.fingerError, let obstacle = status.fingerObstacle { throw Refusal(kind, obstacle) }
  }

  /// Whether a passcode would be tried now, so that an app knows what to offer in place of a finger.
  public func isPasscodeAvailable() async throws(Refusal) -> Bool {
    try await call(GetStatus(user: user)).passcodeObstacle == nil
  }

  /// Returns once the user has shown that they are there.
  ///
  /// This convinces only this process. To convince a server, or to protect data, use a key or a secret.
  ///
  /// - Parameters:
  ///   - reason: Shown to the user beside the program's name, and audited. Up to 256 bytes.
  ///   - proof: A finger, or a passcode or password that the app has asked for.
  public func authenticate(reason: String, using proof: Proof = .finger) async throws(Refusal) {
    _ = try await call(Verify(user: user, proof: proof, reason: reason))
  }

  package func call<Method: VarlinkMethod>(_ method: Method) async throws(Refusal) -> Method.Answer {
    let call = DaemonCall(to: self)
    return try await blocking({ try call.run(method, progress: onProgress) }, cancel: call.cancel)
  }

  /// Runs `work` on a thread of its own.
  func blocking<Value: Sendable>(
    _ work: @escaping @Sendable () throws -> Value, cancel: @Sendable () -> Void = {}
  ) async throws(Refusal) -> Value {
    do {
      return try await withTaskCancellationHandler {
        try await onOwnThread(work)
      } onCancel: {
        cancel()
      }
    } catch {
      throw error as? Refusal ?? Refusal(.unavailable, "\(error)")
    }
  }

  /// For a program that has nothing else to do meanwhile, and should not pay for a thread.
  package func callBlocking<Method: VarlinkMethod>(
    _ method: Method, with file: Descriptor? = nil, progress: (RequestProgress) -> Void = { _ in }
  ) throws(Refusal) -> Method.Answer {
    try DaemonCall(to: self, file: file).run(method, progress: progress)
  }
}
