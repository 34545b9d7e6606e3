import BiodCGTK
import BiodEventLoop

extension Window {
  /// Asks for a file to open or, given a `newName`, to save. Nil if the user cancels.
  package func chooseFile(_ title: String, newName: String? = nil, in folder: String? = nil) async -> String?
  {
    let action = newName == nil ? GTK_FILE_CHOOSER_ACTION_OPEN : GTK_FILE_CHOOSER_ACTION_SAVE
    let chooser = Object(UnsafeMutableRawPointer(gtk_file_chooser_native_new(title, c(), action, nil, nil)))
    // It was not made floating, so this wrapper's reference is a second one.
    g_object_unref(chooser.raw)
    defer { gtk_native_dialog_destroy(chooser.c()) }
    if let newName { gtk_file_chooser_set_current_name(chooser.c(), newName) }
    if let start = folder.flatMap({ g_file_new_for_path($0) }) {
      gtk_file_chooser_set_current_folder(chooser.c(), start, nil)
      g_object_unref(UnsafeMutableRawPointer(start))
    }
    let response = Promise<Int32>()
    chooser.connect(
      "response", unsafeBitCast(responseCallback, to: GCallback.self), Callback<Int32>.retain(response.fulfil)
    )
    gtk_native_dialog_set_modal(chooser.c(), 1)
    gtk_native_dialog_show(chooser.c())
    guard (try? await response.value()) == GTK_RESPONSE_ACCEPT.rawValue,
      let file = gtk_file_chooser_get_file(chooser.c())
    else { return nil }
    defer { g_object_unref(UnsafeMutableRawPointer(file)) }
    return g_file_peek_path(file).map { String(cString: $0) }
  }
}

private let responseCallback: @convention(c) (gpointer?, Int32) -> Void = { Callback<Int32>.call($0, $1) }
