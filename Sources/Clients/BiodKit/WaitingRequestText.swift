import BiodPosix

// How a waiting request reads, in a notification or a terminal. Each line is safe for a terminal.
extension WaitingRequest {
  package var headline: String { "\(program) (pid \(pid)) wants to \(action)".printable }

  package var details: [String] {
    let approve = "run: biodctl approve \(id)"
    let how =
      obstacle.map { "\($0) To approve it another way, \(approve)" }
      ?? "Touch the reader to allow it" + (approvable ? ", or \(approve)" : ".")
    return [reason.map { "It says: \"\($0)\"" }, how].compactMap { $0?.printable }
  }
}
