import BiodAccountProtocol
import BiodPosix
import BiodSodium
import BiodTextFormats

/// Argon2id, a few at a time: each takes 64 MiB and a whole processor.
struct PasswordHasher {
  /// The right to hash, while it lasts.
  struct Turn {
    fileprivate let cost: SlowHash.Cost

    func hash(_ password: String) throws -> String {
      String(decoding: try SlowHash.make(password.hashedForm, cost: cost), as: UTF8.self)
    }

    /// With no hash to check against, it takes just as long.
    func matches(_ password: String, _ hash: String?) throws -> Bool {
      guard let hash else {
        _ = try self.hash(password)
        return false
      }
      return try SlowHash.matches(password.hashedForm, hash: Array(hash.utf8))
    }
  }

  private let turns: Pool<Turn>

  init(cost: SlowHash.Cost) {
    turns = Pool(Array(repeating: Turn(cost: cost), count: min(4, ThisProcess.processors)), queue: 64)
  }

  func with<Result>(_ body: (Turn) throws -> Result) throws -> Result { try turns.with(body) }

  func hash(_ password: String) throws -> String { try with { try $0.hash(password) } }
}

// Normalising takes quadratic time on a run of accents, so what is too long for a password is left alone.
extension String {
  /// For the policy, which counts an accented letter once however it was typed.
  var composedPassword: String {
    utf8.count <= PasswordPolicy.sizeLimit && !hasLongRunOfMarks ? composed : self
  }

  /// Decomposed, a password may be three times its size.
  fileprivate var hashedForm: String {
    utf8.count <= 3 * PasswordPolicy.sizeLimit ? compatiblyComposed : self
  }
}
