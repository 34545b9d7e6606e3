import BiodEventLoop
import BiodGTK
import BiodKeyUse
import BiodKit
import BiodPosix
import BiodTranslation

// The forms that set ssh and git up to use a key, and undo that.
extension KeySheets {
  private enum Signing {
    case never, onRequest, always
  }

  func use(_ key: KeyInfo) async {
    let (hosts, repository) = (Field(), Field())
    let signing = Choice<Signing>([
      (translate("No"), .never), (translate("Yes, with commit -S"), .onRequest),
      (translate("Yes, every commit"), .always),
    ])
    let verifies = Choice([(translate("No"), false), (translate("Yes"), true)])
    hosts.setPlaceholder("github.com *.example.org")
    repository.setPlaceholder(translate("Every repository"))
    let sheet = Sheet(
      translate("Use Key"),
      translate("This changes your settings for ssh and git. Other hosts keep their keys."),
      verb: translate("Use"), over: window,
      inputs: [
        (translate("Log in to these hosts"), hosts), (translate("Sign git commits"), signing),
        (translate("Verify them in git log"), verifies),
        (translate("Only in the repository at this path"), repository),
      ])
    var notes: [String] = []
    sheet.isInterruptible = false
    let isDone = await sheet.run { isAgreed in
      let patterns = try HostPatterns(typed: hosts.given.map { [$0] } ?? [])
      let (folder, signing, verifies) = (repository.given?.trimmed, signing.value, verifies.value)
      let isForGit = signing != .never
      guard isForGit || folder == nil && !verifies else {
        throw Refusal(
          .invalidInput, Phrase("Choose to sign git commits, or clear the other settings for git."))
      }
      guard patterns != nil || isForGit else {
        throw Refusal(.invalidInput, Phrase("Name a host, or choose to sign git commits."))
      }
      let (key, keys) = (try await Biod().key(named: key.name), try await Biod().keys())
      try KeyUses.requireSuitable(key, among: keys)
      notes = try await KeyUses.run { uses in
        var wish = isForGit ? try GitWish(in: folder) : nil
        wish?.signsEveryCommit = signing == .always
        wish?.verifies = verifies
        if isForGit, folder == nil, !isAgreed, let harm = try uses.harmOfSigningEverywhere(with: key) {
          throw Refusal(
            .wouldInvalidate, Phrase(verbatim: harm) + Phrase("You can name one repository instead."))
        }
        return try uses.use(key, among: keys, for: patterns, git: wish)
      }
    }
    if isDone { await tell(notes, translate("The key is in use")) }
  }

  func unuse(_ key: KeyInfo) async {
    let sheet = Sheet(
      translate("Stop Using Key?"), translate("ssh and git go back to what they had before."),
      verb: translate("Stop Using"), over: window)
    var notes: [String] = []
    sheet.isInterruptible = false
    let isDone = await sheet.run { _ in notes = try await KeyUses.run { try $0.unuse(key) } ?? [] }
    if isDone { await tell(notes, translate("The key is no longer in use")) }
  }
}

extension KeyUses {
  /// It waits for ssh and git, and so runs off the window's thread.
  static func run<Value: Sendable>(_ work: @escaping @Sendable (KeyUses) throws -> Value) async throws
    -> Value
  {
    try await onOwnThread { try work(KeyUses(runtime: Biod().folder)) }
  }
}
