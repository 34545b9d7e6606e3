import BiodGTK
import BiodKit
import BiodTranslation

extension Field {
  /// An empty field is no answer, and so is never counted as a wrong one.
  var given: String? { text.isEmpty ? nil : text }
}

extension Choice<Policy> {
  static func policy(among policies: [Policy]) -> Choice {
    Choice(
      policies.map { ($0 == .finger ? translate("Finger only; lost if your fingers change") : $0.title, $0) })
  }
}

extension Choice<Int> {
  static func reuse(_ present: Int = 0) -> Choice {
    Choice(
      Set([0, 10, 60, 300, 3600, ItemLimits.reuse, present]).sorted().map { ($0.asReuse, $0) },
      selected: present)
  }
}
