import Glibc

/// A failed system call, with what it was for.
package struct SystemError: Error, CustomStringConvertible {
  package let action: String
  package let code: Int32

  package var description: String { "cannot \(action): \(String(cString: strerror(code)))" }
  package var isTooLarge: Bool { code == EFBIG }
  package var wouldBlock: Bool { code == EAGAIN }
}

/// Runs a call that answers -1 and sets `errno`, again for as long as a signal interrupts it.
@discardableResult
package func attempt<Value: BinaryInteger>(
  _ action: @autoclosure () -> String, _ call: () -> Value
) throws(SystemError) -> Value {
  while true {
    let result = call()
    if result != -1 { return result }
    let code = errno
    if code != EINTR { throw SystemError(action: action(), code: code) }
  }
}
