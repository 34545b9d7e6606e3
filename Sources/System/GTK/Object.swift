import BiodCGTK
import BiodEventLoop

/// Swift imports some of GTK's classes as typed pointers, and the rest as opaque ones.
protocol CPointer {
  init(raw: UnsafeMutableRawPointer)
}

extension OpaquePointer: CPointer {
  init(raw: UnsafeMutableRawPointer) { self.init(raw) }
}

extension UnsafeMutablePointer: CPointer {
  init(raw: UnsafeMutableRawPointer) { self = raw.assumingMemoryBound(to: Pointee.self) }
}

extension Bool {
  var c: gboolean { self ? 1 : 0 }
}

/// Holds one reference to a GObject.
@Loop package class Object {
  let raw: UnsafeMutableRawPointer

  init(_ object: UnsafeMutableRawPointer) { raw = g_object_ref_sink(object) }

  isolated deinit { g_object_unref(raw) }

  /// As whichever of its classes the C function takes.
  func c<Pointer: CPointer>() -> Pointer { Pointer(raw: raw) }

  /// For a signal whose arguments do not matter. One that asks whether it was handled hears yes.
  func on(_ signal: String, _ body: @escaping @Loop () -> Void) {
    let callback: @convention(c) (gpointer?) -> gboolean = {
      Callback<Void>.call($0, ())
      return 1
    }
    connect(signal, unsafeBitCast(callback, to: GCallback.self), Callback<Void>.retain { _ in body() })
  }

  /// `callback` gets `data` first, and then the signal's arguments.
  func connect(_ signal: String, _ callback: GCallback, _ data: UnsafeMutableRawPointer) {
    g_signal_connect_data(
      raw, signal, callback, data, { data, _ in releaseCallback(data) }, G_CONNECT_SWAPPED)
  }
}

/// For the few properties that take only markup.
func escaped(_ text: String) -> String {
  guard let markup = g_markup_escape_text(text, -1) else { return "" }
  defer { g_free(markup) }
  return String(cString: markup)
}
