import BiodAuthCore
import BiodProtocol

// What `doctor` says of the state folder and the master key.
extension MasterKeyFile {
  package func folderFinding() throws -> Finding? {
    do { try database.requireInPlace() } catch let refusal as Refusal {
      return Finding(
        subject: "store", message: Phrase("The state folder is not as biod left it."), remedy: refusal.phrase)
    }
    return nil
  }

  package func bareKeyFinding() -> Finding? {
    guard isInTPM, case let folders = keptStores.withBareKeys, !folders.isEmpty else {
      return nil
    }
    return Finding(
      subject: "master key",
      message: Phrase("The TPM did not take the key of the store in \(folders.abridged)."),
      remedy: Phrase("Delete that folder if you no longer need it.").advising(
        "To try again, run: sudo systemctl restart biod"), mend: .restart)
  }

  package func savingFinding(for store: Store) throws -> Finding? {
    let how = "sudo biodctl backup FILE, or sudo biodctl recovery-key save FILE"
    let isSaved = try store.isKeySaved()
    if isInTPM, !isSaved {
      return Finding(
        subject: "master key",
        message:
          Phrase(
            "The master key is in the TPM and has not been saved. A new motherboard or a cleared TPM can cost every key and secret."
          ),
        remedy: Phrase(forTerminal: "Run: \(how)"), mend: .backup)
    }
    if !isSaved, try store.wasAnyKeySaved() {
      return Finding(
        subject: "master key",
        message: Phrase("The master key was rotated, so the key that you saved no longer opens the store."),
        remedy: Phrase(forTerminal: "Run: \(how)"), mend: .backup)
    }
    guard !isInTPM, tpm.isWanted else { return nil }
    let message =
      isSaved
      ? Phrase("The TPM did not take the master key; see: \("journalctl -u biod")")
      : Phrase("The master key moves into the TPM once it has been saved.").orAtTerminal(
        "The master key moves into the TPM once you have run: \(how)")
    return Finding(subject: "master key", message: message)
  }
}
