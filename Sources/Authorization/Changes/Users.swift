import AuthCore
import BiodProtocol
import EventLoop
import Posix

// After `usermod -u` or `-l`, a person's records are under an owner that no account is. Only root can say that
// it is the same person.
extension Authority {
  /// The past owners that share this one's name or uid.
  func earlierOwners(of owner: Owner) throws -> [Owner] {
    try owner.uid == nil ? [] : store.vault.owners(resembling: owner).filter { !$0.isCurrent }
  }

  /// Moves an earlier owner's records to the request's, and returns that owner. `id` picks one of several.
  func reassign(from id: String?, with consent: Consent) throws -> Owner {
    let new = consent.request.owner
    let old = try earlierOwner(of: new, id: id)
    let replaces = try credentials.hasAny(old) && credentials.hasAny(new)
    if replaces {
      // The old fingers would release them.
      guard try warning(of: .adding, for: new) == nil else {
        throw Refusal(
          .alreadyExists,
          "\(new.name) has made keys or secrets with the finger policy since. Delete those first.")
      }
      guard consent.mayInvalidate else {
        throw Refusal(
          .wouldInvalidate,
          "The fingers, passcode and device key that \(new.name) has now are replaced by the earlier ones.")
      }
    }
    try store.durably {
      if replaces {
        try credentials.removeAll(of: new)
        try signer.removeDeviceKey(of: new)
      }
      try store.vault.move(from: old, to: new)
      try store.audit.record(
        .userReassigned, user: new.name, detail: "from \(old.id), \(consent.request.detail)")
    }
    for owner in [old, new] { windows.close(of: owner) }
    keychain.recount()
    return old
  }

  private func earlierOwner(of owner: Owner, id: String?) throws -> Owner {
    guard owner.uid != nil else {
      throw Refusal(.notFound, "There is no account \(owner.name). Make it first.")
    }
    let past = try store.vault.owners().filter { !$0.isCurrent }
    let fitting = past.filter { other in
      id.map { Name($0) == Name(other.id) } ?? (other.isNamed(owner.name) || other.uid == owner.uid)
    }
    guard let old = fitting.first, fitting.count == 1 else {
      guard !past.isEmpty else { throw Refusal(.notFound, "Nothing is stored under a past uid or name.") }
      let choices = (fitting.isEmpty ? past : fitting).map(\.id).abridged
      let fault = id == nil ? "" : "--from matches no past account. "
      throw Refusal(
        .notFound, fault + "Say with --from which of these past accounts was \(owner.name)'s: \(choices)")
    }
    return old
  }
}
