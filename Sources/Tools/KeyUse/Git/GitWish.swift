import BiodKit

/// Where and how git is to sign.
package struct GitWish: Sendable {
  /// Nil for all that have no settings of their own.
  package let repository: String?
  package var signsEveryCommit: Bool = false
  /// Whether to list the key among the signers that `git log --show-signature` trusts.
  package var verifies: Bool = false

  /// For the repository that `folder` lies in, or with nil for all.
  package init(in folder: String?) throws {
    repository = try folder.map { folder in
      guard !folder.isEmpty, let found = try Git.repository(around: folder) else {
        throw Refusal(.invalidInput, "\(folder) is not in a git repository of yours.")
      }
      return found
    }
  }

  /// Whether git signs every commit there already.
  package func alreadySignsEveryCommit() throws -> Bool {
    try Git(repository: repository).effective("commit.gpgsign", type: "bool")?.value == "true"
  }

  /// Whether git trusts the key's signatures there already.
  package func alreadyVerifies(_ key: KeyInfo) throws -> Bool {
    guard let key = UsedKey(key), let file = try signersFile() else { return false }
    return try UserFile(path: file).bytes().contains(key.publicHalf.utf8)
  }

  func signersFile() throws -> String? {
    try Git(repository: repository).effective("gpg.ssh.allowedsignersfile", type: "path")?.value
  }
}
