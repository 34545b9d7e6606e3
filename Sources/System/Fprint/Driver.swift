import BiodCFprint
import BiodCGUsb
import BiodDriverProtocol
import BiodEventLoop
import BiodPosix

/// One `FpDevice` in the drivers' process, with each of its calls made `async` and its `Quirk`s evened out.
@Loop package final class Driver {
  package enum Scan {
    case match(LoadedPrint)
    case noMatch
    case badScan(BadScan)
  }

  /// A driver that gives up waiting for a finger does so later than this, and every other timeout is sooner.
  private static let longWait = Duration.seconds(30)
  private static let noReason = ReaderError.failed("its driver gives no reason")

  nonisolated(unsafe) let handle: UnsafeMutablePointer<FpDevice>
  package private(set) var wasOpened: Bool = false
  private let quirks: Set<Quirk>
  /// The bus and the address of a USB reader.
  private let usb: [Int]

  init(_ handle: UnsafeMutablePointer<FpDevice>) {
    self.handle = handle
    g_object_ref(handle)
    quirks = Quirk.of(driver: text(fp_device_get_driver(handle)))
    usb = Self.property("fpi-usb-device", of: handle) { value in
      let usb = g_value_get_object(value)?.assumingMemoryBound(to: GUsbDevice.self)
      return usb.map { [Int(g_usb_device_get_bus($0)), Int(g_usb_device_get_address($0))] } ?? []
    }
  }

  deinit { g_object_unref(handle) }

  /// Its name, its driver and its device id.
  package var names: [String] {
    [fp_device_get_name(handle), fp_device_get_driver(handle), fp_device_get_device_id(handle)].map(text)
  }

  package var state: DeviceState {
    DeviceState(enrollStages: enrollStages, usb: usb) { flag in
      switch flag {
      case .isOpen: fp_device_is_open(handle) != 0
      case .isHot: fp_device_get_temperature(handle) == FP_TEMPERATURE_HOT
      case .isSwipe: fp_device_get_scan_type(handle) == FP_SCAN_TYPE_SWIPE
      case .isRemoved: Self.property("removed", of: handle) { g_value_get_boolean($0) != 0 }
      case .needsFinger: has(FP_FINGER_STATUS_NEEDED)
      case .feelsFinger: has(FP_FINGER_STATUS_PRESENT)
      case .canIdentify: has(FP_DEVICE_FEATURE_IDENTIFY)
      case .storesPrints: has(FP_DEVICE_FEATURE_STORAGE)
      case .canListPrints: has(FP_DEVICE_FEATURE_STORAGE_LIST)
      case .canClearPrints: has(FP_DEVICE_FEATURE_STORAGE_CLEAR)
      case .takesImages: has(FP_DEVICE_FEATURE_CAPTURE)
      case .refusesDuplicates: has(FP_DEVICE_FEATURE_DUPLICATES_CHECK) || has(.refusesDuplicates)
      }
    }
  }

  private var enrollStages: Int { Int(fp_device_get_nr_enroll_stages(handle)) }

  private static func property<Value>(
    _ name: String, of handle: UnsafeMutablePointer<FpDevice>, read: (UnsafePointer<GValue>) -> Value
  ) -> Value {
    var value = GValue()
    defer { g_value_unset(&value) }
    handle.withMemoryRebound(to: GObject.self, capacity: 1) { g_object_get_property($0, name, &value) }
    return read(&value)
  }

  package func has(_ quirk: Quirk) -> Bool { quirks.contains(quirk) }

  private func has(_ feature: FpDeviceFeature) -> Bool { fp_device_has_feature(handle, feature) != 0 }

  private func has(_ status: FpFingerStatusFlags) -> Bool {
    fp_device_get_finger_status(handle).rawValue & status.rawValue != 0
  }

  package func open() async throws {
    try await call(fp_device_open, fp_device_open_finish)
    wasOpened = true
  }

  package func close() async throws { try await call(fp_device_close, fp_device_close_finish) }
  package func suspend() async throws { try await call(fp_device_suspend, fp_device_suspend_finish) }
  package func resume() async throws { try await call(fp_device_resume, fp_device_resume_finish) }

  package func listen(for gallery: [LoadedPrint], report: @escaping @Loop (Scan) -> Void) async throws {
    while true {
      let began = ContinuousClock.now
      do { return try await scan(for: gallery, report: report) } catch ReaderError.timedOut {
        guard has(.givesUpWaiting), began + Self.longWait < .now else { throw ReaderError.timedOut }
      }
    }
  }

  private func scan(for gallery: [LoadedPrint], report: @escaping @Loop (Scan) -> Void) async throws {
    let canIdentify = has(FP_DEVICE_FEATURE_IDENTIFY) && !has(.identifyHidesBadScans)
    let identifies = gallery.isEmpty || gallery.count > 1 && canIdentify
    var reported = false
    let data = Callback<MatchReport>.retain { match, scan, error in
      if let error {
        guard let advice = BadScan(error) else { return }
        report(.badScan(advice))
      } else {
        // A reader that was given only the first print may still say that it saw one of the others.
        let unasked = identifies ? [] : gallery.dropFirst()
        let found = gallery.first { $0.handle == match } ?? unasked.first { same($0.handle, scan) }
        report(found.map(Scan.match) ?? .noMatch)
      }
      reported = true
    }
    defer { releaseCallback(data) }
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

  package func enroll(
    fingerNumber: Int, user: String, progress: @escaping @Loop (_ done: Int, BadScan?) -> Void
  ) async throws -> LoadedPrint {
    var stagesDone = 0
    let data = Callback<(Int, GLibError?)>.retain { done, error in
      stagesDone = done
      progress(done, error.map { BadScan($0) ?? .unclear })
    }
    defer { releaseCallback(data) }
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
    do {
      let print = try await call {
        fp_device_enroll(handle, template, $0, progressCallback, data, nil, $1, $2)
      } finish: {
        fp_device_enroll_finish(handle, $0, $1)
      }
      guard let print else { throw ReaderError.failed("the driver returned no print") }
      return LoadedPrint(taking: print)
    } catch let error as ReaderError where error == Self.noReason {
      if stagesDone >= enrollStages { throw ReaderError.duplicate }  // That is checked after the last stage.
      throw ReaderError.failed(
        "its driver gives no reason; the chip may be full, or have this finger already")
    }
  }

  package func printsOnChip() async throws -> [LoadedPrint] {
    let list: UnsafeMutablePointer<GPtrArray>?
    do {
      list = try await call(errorIsFreed: false) {
        fp_device_list_prints(handle, $0, $1, $2)
      } finish: {
        fp_device_list_prints_finish(handle, $0, $1)
      }
    } catch ReaderError.chipFull where has(.listsEmptyAsFull) {
      return []
    }
    guard let list else { return [] }
    defer { g_ptr_array_unref(list) }
    return UnsafeBufferPointer(start: list.pointee.pdata, count: Int(list.pointee.len)).compactMap {
      OpaquePointer(g_object_ref($0)).map(LoadedPrint.init(taking:))
    }
  }

  package func deleteFromChip(_ print: LoadedPrint) async throws {
    // libfprint reports success for a delete that the driver cannot do.
    guard has(FP_DEVICE_FEATURE_STORAGE_DELETE) else { throw ReaderError.failed("it cannot delete prints") }
    if has(.deletesByName) { fp_print_set_username(print.handle, nil) }
    _ = try await call {
      fp_device_delete_print(handle, print.handle, $0, $1, $2)
    } finish: {
      fp_device_delete_print_finish(handle, $0, $1)
    }
  }

  package func clearChip() async throws {
    try await call(fp_device_clear_storage, fp_device_clear_storage_finish)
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
    errorIsFreed: Bool? = nil, _ start: (Cancellable, GAsyncReadyCallback, UnsafeMutableRawPointer) -> Void,
    finish: (OpaquePointer?, ErrorSlot) -> Value
  ) async throws -> Value {
    // A freed error is taken out of the task, so that GLib does not free it either, and is never looked at.
    var freed: UnsafeMutablePointer<GError>?
    let value: Value
    do {
      value = try await perform(start) { task, error in
        guard errorIsFreed ?? has(.freesItsErrors) else { return finish(task, error) }
        g_task_set_check_cancellable(task, 0)
        return finish(task, &freed)
      }
    } catch let error as GLibError {
      throw ReaderError(error)
    }
    guard freed != nil else { return value }
    try Task.checkCancellation()
    throw Self.noReason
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
