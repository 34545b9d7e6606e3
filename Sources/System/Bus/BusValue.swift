import BiodCGLib

/// A D-Bus value. Variants are opened on the way in.
package indirect enum BusValue: Equatable, Sendable {
  case bool(Bool)
  case int32(Int32)
  case uint32(UInt32)
  /// On the way out only.
  case uint64(UInt64)
  case string(String)
  case path(String)
  /// The signature of the elements, and the elements.
  case array(String, [BusValue])
  case tuple([BusValue])
  /// `a{sv}`
  case properties([String: BusValue])
  /// `a{ss}`, on the way out only.
  case details([String: String])
  /// Of a type that biod has no use for.
  case other

  package var text: String? {
    switch self {
    case .string(let text), .path(let text): text
    default: nil
    }
  }

  package var number: UInt32? { if case .uint32(let number) = self { number } else { nil } }

  package var items: [BusValue] {
    switch self {
    case .array(_, let items), .tuple(let items): items
    default: []
    }
  }

  /// A missing item is `other`, so a reply of the wrong shape reads as having nothing in it.
  package subscript(index: Int) -> BusValue { items.dropFirst(index).first ?? .other }

  package subscript(name: String) -> BusValue {
    if case .properties(let properties) = self { properties[name] ?? .other } else { .other }
  }

  init(_ variant: OpaquePointer?) {
    let type = String(cString: g_variant_get_type_string(variant))
    func children() -> [BusValue] {
      (0..<g_variant_n_children(variant)).map { BusValue(taking: g_variant_get_child_value(variant, $0)) }
    }
    switch type {
    case "b": self = .bool(g_variant_get_boolean(variant) != 0)
    case "i": self = .int32(g_variant_get_int32(variant))
    case "u": self = .uint32(g_variant_get_uint32(variant))
    case "s": self = .string(String(cString: g_variant_get_string(variant, nil)))
    case "o": self = .path(String(cString: g_variant_get_string(variant, nil)))
    case "v": self = children()[0]
    case "a{sv}": self = .properties(Dictionary(children().map { ($0[0].text ?? "", $0[1]) }) { $1 })
    case _ where type.hasPrefix("a"): self = .array(String(type.dropFirst()), children())
    case _ where type.hasPrefix("(") || type.hasPrefix("{"): self = .tuple(children())
    default: self = .other
    }
  }

  init(taking variant: OpaquePointer?) {
    self.init(variant)
    g_variant_unref(variant)
  }

  /// A floating reference, which the call that it is passed to consumes.
  func variant() -> OpaquePointer? {
    func array(_ signature: String, _ items: [OpaquePointer?]) -> OpaquePointer? {
      let type = g_variant_type_new(signature)
      defer { g_variant_type_free(type) }
      return g_variant_new_array(type, items, gsize(items.count))
    }
    return switch self {
    case .bool(let flag): g_variant_new_boolean(flag ? 1 : 0)
    case .int32(let number): g_variant_new_int32(number)
    case .uint32(let number): g_variant_new_uint32(number)
    case .uint64(let number): g_variant_new_uint64(guint64(number))
    case .string(let text): g_variant_new_string(text)
    case .path(let path): g_variant_new_object_path(path)
    case .array(let signature, let items): array(signature, items.map { $0.variant() })
    case .tuple(let items): g_variant_new_tuple(items.map { $0.variant() }, gsize(items.count))
    case .properties(let properties):
      array(
        "{sv}",
        properties.map {
          g_variant_new_dict_entry(g_variant_new_string($0), g_variant_new_variant($1.variant()))
        })
    case .details(let details):
      array(
        "{ss}", details.map { g_variant_new_dict_entry(g_variant_new_string($0), g_variant_new_string($1)) })
    case .other: g_variant_new_tuple(nil, 0)
    }
  }
}
