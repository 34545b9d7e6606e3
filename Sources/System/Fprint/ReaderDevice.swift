import BiodCFprint
import BiodCGUsb
import BiodEventLoop
import BiodPosix

/// One `FpDevice`, from plugging in to unplugging, with each of its calls made `async`.
/// It takes one call at a time; `Reader` sees to that.
@Loop package final class ReaderDevice {
  nonisolated(unsafe) let handle: UnsafeMutablePointer<FpDevice>
  /// Whether the last finger that it felt may still be there. Only seeing the reader empty ends that.
  package var mayHoldFinger: Bool = false
  /// What it last compared with. A reader can listen only for something.
  package var lastGallery: [Print] = []

  init(_ handle: UnsafeMutablePointer<FpDevice>) {
    self.handle = handle
    g_object_ref(handle)
  }

  deinit { g_object_unref(handle) }

  package var name: String { text(fp_device_get_name(handle)) }
  package var driver: String { text(fp_device_get_driver(handle)) }
  /// The driver and the device id. A print works on the devices of its identity and no others.
  package var identity: String { "\(driver)/\(text(fp_device_get_device_id(handle)))" }
  package var enrollStages: Int { Int(fp_device_get_nr_enroll_stages(handle)) }
  package var canIdentify: Bool { has(FP_DEVICE_FEATURE_IDENTIFY) }
  package var storesPrints: Bool { has(FP_DEVICE_FEATURE_STORAGE) }
  package var canListPrints: Bool { has(FP_DEVICE_FEATURE_STORAGE_LIST) }
  package var canClearPrints: Bool { has(FP_DEVICE_FEATURE_STORAGE_CLEAR) }
  package var needsFinger: Bool { has(FP_FINGER_STATUS_NEEDED) }
  package var feelsFinger: Bool { has(FP_FINGER_STATUS_PRESENT) }
  package var isOpen: Bool { fp_device_is_open(handle) != 0 }
  package var isHot: Bool { fp_device_get_temperature(handle) == FP_TEMPERATURE_HOT }
  package var isSwipe: Bool { fp_device_get_scan_type(handle) == FP_SCAN_TYPE_SWIPE }
  /// Whether it delivers images, which libfprint compares.
  package var takesImages: Bool { has(FP_DEVICE_FEATURE_CAPTURE) }

  /// The bus and address of a USB reader.
  package var usbPlace: (Int, Int)? {
    var value = GValue()
    defer { g_value_unset(&value) }
    handle.withMemoryRebound(to: GObject.self, capacity: 1) {
      g_object_get_property($0, "fpi-usb-device", &value)
    }
    guard let usb = g_value_get_object(&value)?.assumingMemoryBound(to: GUsbDevice.self) else { return nil }
    return (Int(g_usb_device_get_bus(usb)), Int(g_usb_device_get_address(usb)))
  }

  private func has(_ feature: FpDeviceFeature) -> Bool { fp_device_has_feature(handle, feature) != 0 }

  private func has(_ status: FpFingerStatusFlags) -> Bool {
    fp_device_get_finger_status(handle).rawValue & status.rawValue != 0
  }

  // A cancelled open or close would leave it unknown whether the device is open, so they run to the end.
  package func open() async throws { try await call(fp_device_open, fp_device_open_finish) }
  package func close() async throws { try await call(fp_device_close, fp_device_close_finish) }
  package func suspend() async throws { try await call(fp_device_suspend, fp_device_suspend_finish) }
  package func resume() async throws { try await call(fp_device_resume, fp_device_resume_finish) }

  /// For comparing a new finger with the old, where a print that the chip has lost matches nothing.
  package func match(_ gallery: [Print], report: @escaping @Loop (Touch) -> Void) async throws {
    do { try await listen(for: gallery, report: report) } catch ReaderError.notOnChip { report(.noMatch) }
  }

  /// Listens for one touch and reports it as soon as it is known. The call itself may go on until the
  /// finger lifts, and an error in that time changes nothing. Without identify, the reader compares
  /// with the first print only. A chip that has lost a print says so without waiting for a touch.
  package func listen(for gallery: [Print], report: @escaping @Loop (Touch) -> Void) async throws {
    let identifies = gallery.count != 1 && canIdentify
    guard identifies || !gallery.isEmpty else { throw ReaderError.notOnChip }
    lastGallery = gallery
    var reported = false
    let data = Callback<MatchReport>.retain { match, scan, error in
      if let error {
        guard let advice = BadScan(error) else { return }
        report(.badScan(advice))
      } else {
        // A reader that was given only the first print may still say that it saw one of the others.
        let unasked = identifies ? [] : gallery.dropFirst()
        let found = gallery.first { $0.handle == match } ?? unasked.first { same($0.handle, scan) }
        report(found.map(Touch.match) ?? .noMatch)
      }
      reported = true
    }
    defer {
      releaseCallback(data)
      if reported { noteTouchOver() }
    }
    do {
      if identifies {
        let prints = g_ptr_array_new()
        defer { g_ptr_array_unref(prints) }
        for print in gallery { g_ptr_array_add(prints, UnsafeMutableRawPointer(print.handle)) }
        _ = try await call {
          fp_device_identify(handle, prints, $0, matchCallback, data, nil, $1, $2)
        } finish: {
          fp_device_identify_finish(handle, $0, nil, nil, $1)
        }
      } else {
        _ = try await call {
          fp_device_verify(handle, gallery.first?.handle, $0, matchCallback, data, nil, $1, $2)
        } finish: {
          fp_device_verify_finish(handle, $0, nil, nil, $1)
        }
      }
    } catch {
      if !reported { throw error }
    }
  }

  /// Takes as many touches as the reader wants. `progress` gets the stages done, or why one was not.
  package func enroll(
    fingerNumber: Int, user: String, progress: @escaping @Loop (_ done: Int, BadScan?) -> Void
  ) async throws -> Print {
    let data = Callback<(Int, GLibError?)>.retain { done, error in
      progress(done, error.map { BadScan($0) ?? .unclear })
    }
    defer {
      releaseCallback(data)
      noteTouchOver()
    }
    let template = fp_print_new(handle)
    fp_print_set_finger(template, FpFinger(rawValue: UInt32(fingerNumber)))
    fp_print_set_username(template, user)
    let today = g_date_new()
    defer { g_date_free(today) }
    g_date_set_time_t(today, time_t(Timestamp.now().seconds))
    fp_print_set_enroll_date(template, today)
    // libfprint takes the floating reference only if the call gets as far as the driver.
    g_object_ref_sink(UnsafeMutableRawPointer(template))
    defer { g_object_unref(UnsafeMutableRawPointer(template)) }
    let print = try await call {
      fp_device_enroll(handle, template, $0, progressCallback, data, nil, $1, $2)
    } finish: {
      fp_device_enroll_finish(handle, $0, $1)
    }
    guard let print else { throw ReaderError.failed("the driver returned no print") }
    let enrolled = Print(taking: print)
    lastGallery = [enrolled]
    return enrolled
  }

  package func printsOnChip() async throws -> [Print] {
    let list = try await call {
      fp_device_list_prints(handle, $0, $1, $2)
    } finish: {
      fp_device_list_prints_finish(handle, $0, $1)
    }
    guard let list else { return [] }
    defer { g_ptr_array_unref(list) }
    return UnsafeBufferPointer(start: list.pointee.pdata, count: Int(list.pointee.len)).compactMap {
      OpaquePointer(g_object_ref($0)).map(Print.init(taking:))
    }
  }

  package func deleteFromChip(_ print: Print) async throws {
    // libfprint reports success for a delete that the driver cannot do.
    guard has(FP_DEVICE_FEATURE_STORAGE_DELETE) else { throw ReaderError.failed("it cannot delete prints") }
    _ = try await call {
      fp_device_delete_print(handle, print.handle, $0, $1, $2)
    } finish: {
      fp_device_delete_print_finish(handle, $0, $1)
    }
  }

  package func clearChip() async throws {
    try await call(fp_device_clear_storage, fp_device_clear_storage_finish)
  }

  /// A swipe ends with the finger off the reader, and libfprint ends a scan of images only once it is off.
  /// A chip may answer and finish under a finger that stays.
  private func noteTouchOver() {
    mayHoldFinger = !isSwipe && (!takesImages || Task.isCancelled)
  }

  private typealias Handle = UnsafeMutablePointer<FpDevice>?
  private typealias Cancellable = UnsafeMutablePointer<GCancellable>?

  private func call(
    _ start: (Handle, Cancellable, GAsyncReadyCallback?, UnsafeMutableRawPointer?) -> Void,
    _ finish: (Handle, OpaquePointer?, ErrorSlot?) -> gboolean
  ) async throws {
    _ = try await call {
      start(handle, nil, $1, $2)
    } finish: {
      finish(handle, $0, $1)
    }
  }

  private func call<Value>(
    _ start: (Cancellable, GAsyncReadyCallback, UnsafeMutableRawPointer) -> Void,
    finish: (OpaquePointer?, ErrorSlot) -> Value
  ) async throws -> Value {
    do { return try await perform(start, finish: finish) } catch let error as GLibError {
      throw ReaderError(error)
    }
  }
}

private typealias MatchReport = (match: OpaquePointer?, scan: OpaquePointer?, error: GLibError?)

private func same(_ print: OpaquePointer, _ other: OpaquePointer?) -> Bool {
  other != nil && fp_print_equal(print, other) != 0
}

private let matchCallback: FpMatchCb = { _, match, scan, data, error in
  Callback<MatchReport>.call(data, (match, scan, error.map { GLibError($0) }))
}

private let progressCallback: FpEnrollProgress = { _, done, _, data, error in
  Callback<(Int, GLibError?)>.call(data, (Int(done), error.map { GLibError($0) }))
}
