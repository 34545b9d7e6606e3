import BiodPosix
import BiodSSH

// Reading OpenSSH's files. The cryptography in them is left to its own ssh-keygen.

let sshFileLimit = 64 << 10

/// `path` may be a pipe, as from a password manager.
package func readSSHFile(_ path: String) throws(Refusal) -> [UInt8] {
  do { return try Files.openWaiting(path).readAll(limit: sshFileLimit) } catch {
    throw error.isTooLarge
      ? Refusal(.unsuitable, "\(path) is over \(sshFileLimit >> 10) KiB, and so no key or certificate.")
      : Refusal(.notFound, "The file cannot be read (\(error)). Check its name.")
  }
}

/// The certificate's line, once its signature has been checked. If the agent listed one with a bad signature, ssh
/// would take none of the agent's keys.
package func checkedCertificate(_ text: [UInt8]) throws -> String {
  let line = try SSHCertificate(text: text).line
  guard try sshKeygen(["-L"], on: .inMemory(holding: Array(line.utf8))) == nil else {
    throw SSHCertificate.damaged
  }
  return line
}

/// Returns what ssh-keygen said if it failed. With no terminal and no askpass, it reads a passphrase from `input`.
func sshKeygen(_ options: [String], on file: Descriptor, input: String = "") throws -> String? {
  let command = ["env", "SSH_ASKPASS_REQUIRE=never", "ssh-keygen", "-f", Subprocess.filePath] + options
  let (status, output) = try Subprocess.run(command, input: Array(input.utf8), file: file)
  let notFound: Int32 = 127
  guard status != notFound else {
    throw Refusal(.unavailable, "This takes ssh-keygen. Install the package openssh-client.")
  }
  return status == 0 ? nil : output
}
