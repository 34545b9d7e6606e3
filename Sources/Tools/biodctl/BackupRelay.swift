import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

/// Copies between a backup's file and the daemon, which gets only a socket. The file may be on a share that takes
/// seconds even to close, and each child that the daemon started would close it too.
struct BackupRelay {
  private static let pieceSize = 64 << 10

  let file: Descriptor
  let run: Invocation

  /// For a call that writes the backup.
  func saving<Method: VarlinkMethod>(_ method: Method) throws -> Method.Answer {
    try call(method) { [file] daemon in
      while let piece = try? daemon.read(upTo: Self.pieceSize), !piece.isEmpty { try file.write(piece) }
    }
  }

  /// For a call that reads it, and may stop before its end.
  func sending<Method: VarlinkMethod>(_ method: Method) throws -> Method.Answer {
    try call(method) { [file] daemon in
      try file.rewind()
      while case let piece = try file.read(upTo: Self.pieceSize), !piece.isEmpty,
        (try? UnixSocket.send(piece, on: daemon)) != nil
      {}
    }
  }

  private func call<Method: VarlinkMethod>(
    _ method: Method, copy: @escaping @Sendable (Descriptor) throws -> Void
  )
    throws -> Method.Answer
  {
    let (ours, theirs) = try UnixSocket.pair(blocking: true)
    return try sideBySide {
      defer { UnixSocket.hangUp(ours) }
      try copy(ours)
    } _: {
      defer { UnixSocket.hangUp(theirs) }
      return try run.call(method, with: theirs)
    }
  }
}
