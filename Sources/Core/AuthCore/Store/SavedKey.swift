import BiodSodium

// Whether the owner has saved the master key, and so can recover it if the TPM loses it.

private let savedBinding = MasterKey.Binding.anchor("key saved")
private let successorBinding = MasterKey.Binding.anchor("next key")

extension Store {
  /// Whether a recovery key or a backup holds the present key. The mark is sealed, so a rotation ends it.
  package func isKeySaved() throws -> Bool {
    try sealed.database.anchor("key saved").flatMap { key.open($0, savedBinding) } != nil
  }

  /// Whether this key or an earlier one was saved.
  package func wasAnyKeySaved() throws -> Bool { try sealed.database.anchor("key saved") != nil }

  /// From now on, no earlier key leads to the present one.
  package func markKeySaved() throws {
    try durably {
      try sealed.database.setAnchor("key saved", to: key.seal([], savedBinding))
      try sealed.database.run("DELETE FROM anchor WHERE name LIKE 'next key %'")
    }
  }

  /// Call this within a rotation. Whoever has the present key can then find `new`, until that is saved.
  package func keepRecoverable(_ new: MasterKey) throws {
    try sealed.database.setAnchor("next key \(key.id)", to: new.withBytes { key.seal($0, successorBinding) })
  }
}

extension SealedStore {
  /// The last key that rotations have led to from `key`, which may be `key` itself.
  package func latestKey(from key: MasterKey) throws -> MasterKey {
    var key = key
    while var bytes = try database.anchor("next key \(key.id)").flatMap({ key.open($0, successorBinding) }),
      let next = MasterKey(taking: &bytes)
    {
      key = next
    }
    return key
  }
}
