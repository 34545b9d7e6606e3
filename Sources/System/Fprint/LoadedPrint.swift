import BiodCFprint
import BiodDriverProtocol
import BiodEventLoop

/// An enrolled finger as libfprint holds it: minutiae, or a reference to a print on the reader's chip.
@Loop package final class LoadedPrint {
  nonisolated(unsafe) let handle: OpaquePointer

  init(taking handle: OpaquePointer) { self.handle = handle }

  /// Nil if the bytes are not a print.
  package convenience init?(serialized bytes: [UInt8]) {
    guard Self.isWellFormed(bytes), let handle = fp_print_deserialize(bytes, gsize(bytes.count), nil) else {
      return nil
    }
    self.init(taking: handle)
  }

  deinit { g_object_unref(UnsafeMutableRawPointer(handle)) }

  package func serialized() throws -> [UInt8] {
    var data: UnsafeMutablePointer<guchar>?
    var count: gsize = 0
    _ = try checked { fp_print_serialize(handle, &data, &count, $0) }
    defer { g_free(data) }
    return Array(UnsafeBufferPointer(start: data, count: Int(count)))
  }

  /// In libfprint's forks `fp_print_equal` aborts the process on their own type of print, so a digest stands in.
  package static func facts(of bytes: [UInt8]) -> PrintFacts? {
    guard let print = LoadedPrint(serialized: bytes) else { return nil }
    return withRecord(of: bytes) { _, _, data in
      let digest = g_compute_checksum_for_data(
        G_CHECKSUM_SHA256, g_variant_get_data(data)?.assumingMemoryBound(to: UInt8.self),
        g_variant_get_size(data))
      defer { g_free(digest) }
      return PrintFacts(
        reader: "\(text(fp_print_get_driver(print.handle)))/\(text(fp_print_get_device_id(print.handle)))",
        user: text(fp_print_get_username(print.handle)), label: text(fp_print_get_description(print.handle)),
        fingerNumber: Int(fp_print_get_finger(print.handle).rawValue), digest: text(digest))
    }
  }

  /// `fp_print_deserialize` aborts the process on input of the wrong shape, so the shape is checked first.
  private static func isWellFormed(_ bytes: [UInt8]) -> Bool {
    // Raw data for a chip; NBIS minutiae; and the SIGFM features that forks of libfprint take from small sensors.
    let shapes: [Int32: String] = [1: "v", 2: "(a(aiaiai))", 3: "(a(ay))"]
    return true
      == withRecord(of: bytes) { type, finger, data in
        finger <= 10 && shapes[type] == text(g_variant_get_type_string(data))
          && (type != 2 || arePlausible(minutiae: data))
      }
  }

  /// Nil if the bytes are not libfprint's record of a print.
  private static func withRecord<Value>(
    of bytes: [UInt8], _ read: (_ type: Int32, _ finger: UInt8, _ data: OpaquePointer?) -> Value
  ) -> Value? {
    guard bytes.count > 3, bytes.starts(with: "FP3".utf8) else { return nil }
    let body = g_bytes_new(Array(bytes[3...]), gsize(bytes.count - 3))
    let type = g_variant_type_new("(issbymsmsia{sv}v)")
    let record = g_variant_ref_sink(g_variant_new_from_bytes(type, body, 0))
    let fields = [0, 4, 9].map { g_variant_get_child_value(record, $0) }
    let data = g_variant_get_variant(fields[2])
    defer {
      for variant in fields + [record, data] { g_variant_unref(variant) }
      g_variant_type_free(type)
      g_bytes_unref(body)
    }
    guard g_variant_is_normal_form(record) != 0 else { return nil }
    return read(g_variant_get_int32(fields[0]), g_variant_get_byte(fields[1]), data)
  }

  /// The matcher trusts places and angles, and a wild angle keeps it, and so every reader, busy for seconds.
  private static func arePlausible(minutiae: OpaquePointer?) -> Bool {
    let (place, angle): (ClosedRange<Int32>, ClosedRange<Int32>) = (-4096...16384, -360...360)
    return allChildren(of: minutiae) { _, scans in
      allChildren(of: scans) { _, columns in
        allChildren(of: columns) { index, column in
          var count: gsize = 0
          let start = g_variant_get_fixed_array(column, &count, gsize(MemoryLayout<Int32>.size))
          return UnsafeBufferPointer(start: start?.assumingMemoryBound(to: Int32.self), count: Int(count))
            .allSatisfy((index == 2 ? angle : place).contains)
        }
      }
    }
  }

  private static func allChildren(of variant: OpaquePointer?, satisfy test: (gsize, OpaquePointer?) -> Bool)
    -> Bool
  {
    (0..<g_variant_n_children(variant)).allSatisfy { index in
      let child = g_variant_get_child_value(variant, index)
      defer { g_variant_unref(child) }
      return test(index, child)
    }
  }
}

func text(_ string: UnsafePointer<CChar>?) -> String { string.map { String(cString: $0) } ?? "" }
