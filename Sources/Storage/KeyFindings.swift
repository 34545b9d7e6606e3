import BiodAuthCore
import BiodProtocol

// What `doctor` says of the state folder and the master key.
extension MasterKeyFile {
  package func folderFinding() throws -> Finding? {
    do { try database.requireInPlace() } catch let refusal as Refusal {
      return Finding(
        subject: "store", message: "The state folder is not as biod left it.", remedy: refusal.description)
    }
    return nil
  }

  package func bareKeyFinding() -> Finding? {
    guard isInTPM, case let folders = keptStores.withBareKeys, !folders.isEmpty else {
      return nil
    }
    return Finding(
      subject: "master key", message: "The TPM did not take the key of the store in \(folders.abridged).",
      remedy: "Delete that folder if you no longer need it. To try again, run: sudo systemctl restart biod")
  }

  package func savingFinding(for store: Store) throws -> Finding? {
    let how = "sudo biodctl backup FILE, or sudo biodctl recovery-key save FILE"
    let isSaved = try store.isKeySaved()
    if isInTPM, !isSaved {
      return Finding(
        subject: "master key",
        message:
          "The master key is in the TPM and has not been saved. A new motherboard or a cleared TPM can cost every key and secret.",
        remedy: "Run: \(how)")
    }
    if !isSaved, try store.wasAnyKeySaved() {
      return Finding(
        subject: "master key",
        message: "The master key was rotated, so the key that you saved no longer opens the store.",
        remedy: "Run: \(how)")
    }
    guard !isInTPM, tpm.isWanted else { return nil }
    let message =
      isSaved
      ? "The TPM did not take the master key; see: journalctl -u biod"
      : "The master key moves into the TPM once you have run: \(how)"
    return Finding(subject: "master key", message: message)
  }
}
