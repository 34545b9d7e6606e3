import Glibc

nonisolated(unsafe) private var signalled: pid_t = 0

private func passOn(_ received: Int32) {
  kill(signalled, received)
  signal(received, SIG_DFL)
  raise(received)
}

/// Another program, which this one talks to over its standard input and output.
package final class Coprocess {
  package let socket: Descriptor
  private let child: Subprocess

  package init(_ command: [String]) throws(SystemError) {
    let (ours, theirs) = try UnixSocket.pair(blocking: true)
    (socket, child) = (ours, try Subprocess(command, descriptors: [theirs, theirs]))
  }

  /// It must end when its input does.
  deinit {
    UnixSocket.hangUp(socket)
    _ = child.status()
  }

  /// A signal that ends this process meanwhile ends that one too.
  package func sharingSignals<Value>(during body: () throws -> Value) rethrows -> Value {
    signalled = child.pid
    let stopHandling = handle([SIGINT, SIGTERM, SIGHUP], with: passOn)
    defer { stopHandling() }
    return try body()
  }
}
