import BiodCGLib

/// Carries a Swift closure through a C callback's `user_data`.
package final class Callback<Arguments> {
  private let body: @Loop (Arguments) -> Void

  private init(_ body: @escaping @Loop (Arguments) -> Void) { self.body = body }

  /// The pointer owns the closure until it is given to `releaseCallback`.
  package static func retain(_ body: @escaping @Loop (Arguments) -> Void) -> UnsafeMutableRawPointer {
    Unmanaged.passRetained(Callback(body)).toOpaque()
  }

  package static func call(_ data: UnsafeMutableRawPointer?, _ arguments: Arguments) {
    guard let data else { return }
    nonisolated(unsafe) let callback = Unmanaged<Callback>.fromOpaque(data).takeUnretainedValue()
    nonisolated(unsafe) let arguments = arguments
    Loop.enter { callback.body(arguments) }
  }
}

package let releaseCallback: GDestroyNotify = { data in
  if let data { Unmanaged<AnyObject>.fromOpaque(data).release() }
}

extension Callback<Void> {
  static func attach(to source: UnsafeMutablePointer<GSource>?, _ body: @escaping @Loop () -> Void) {
    let run: GSourceFunc = { data in
      Callback<Void>.call(data, ())
      return 1
    }
    g_source_set_callback(source, run, retain { _ in body() }, releaseCallback)
    g_source_attach(source, nil)
  }
}

/// A `GError`, copied.
package struct GLibError: Error, CustomStringConvertible {
  package let domain: GQuark
  package let code: Int32
  package let description: String

  package init(_ error: UnsafePointer<GError>) {
    domain = error.pointee.domain
    code = error.pointee.code
    description = String(cString: error.pointee.message)
  }
}

package typealias ErrorSlot = UnsafeMutablePointer<UnsafeMutablePointer<GError>?>

/// Makes a call that reports through a `GError **`.
package func checked<Value>(_ call: (ErrorSlot) -> Value) throws -> Value {
  var slot: UnsafeMutablePointer<GError>?
  let value = call(&slot)
  guard let error = slot else { return value }
  defer { g_error_free(error) }
  let wasCancelled = g_error_matches(error, g_io_error_quark(), Int32(G_IO_ERROR_CANCELLED.rawValue)) != 0
  throw wasCancelled ? CancellationError() : GLibError(error)
}

/// Makes one of GIO's two-part asynchronous calls. Cancelling the task cancels the call, which still
/// returns only once the library has finished with it.
@Loop package func perform<Value>(
  _ start: (UnsafeMutablePointer<GCancellable>?, GAsyncReadyCallback, UnsafeMutableRawPointer) -> Void,
  finish: (OpaquePointer?, ErrorSlot) -> Value
) async throws -> Value {
  nonisolated(unsafe) let cancellable = g_cancellable_new()
  defer { g_object_unref(cancellable) }
  var result: UnsafeMutableRawPointer?
  await withTaskCancellationHandler {
    await withUnsafeContinuation { continuation in
      let data = Callback<OpaquePointer?>.retain {
        result = g_object_ref(UnsafeMutableRawPointer($0))
        continuation.resume()
      }
      start(cancellable, finishCallback, data)
    }
  } onCancel: {
    g_cancellable_cancel(cancellable)
  }
  defer { g_object_unref(result) }
  return try checked { finish(OpaquePointer(result), $0) }
}

private let finishCallback: GAsyncReadyCallback = { _, result, data in
  Callback<OpaquePointer?>.call(data, result)
  releaseCallback(data)
}
