import BiodPosix
import BiodProtocol

/// Reads the `auth` lines of PAM's configuration, to see whether a login would ever reach the module.
struct PAMStacks {
  private static let folders = ["/etc/pam.d", "/usr/lib/pam.d"]
  private static let services = ["sudo", "login", "polkit-1"]
  private static let enable =
    "Run: sudo pam-auth-update --enable biod --enable biod-unlock (or see man pam_biod)"

  /// `control` is a word such as `required`, or what stands in brackets. `module` is a file's name.
  private typealias Line = (control: String, module: String, arguments: [String])

  func findings() -> [Finding] {
    var findings = Self.services.compactMap { service in lines(of: service).map { judge($0, of: service) } }
    if lines(of: "biod") == nil {
      findings.append(
        Finding(
          subject: "pam", message: "There is no PAM service biod, so passwords are checked as for \"other\"",
          remedy: "Reinstall biod, which brings /etc/pam.d/biod."))
    }
    return findings
  }

  private func judge(_ lines: [Line], of service: String) -> Finding {
    let ours = lines.firstIndex {
      ["pam_biod.so", "pam_fprintd.so"].contains($0.module) && !$0.arguments.contains("mode=unlock")
    }
    guard let ours else {
      return Finding(
        subject: "pam", message: "pam_biod.so is missing from the PAM stack of \(service)",
        remedy: Self.enable)
    }
    if let skipped = jumpedOver(by: lines[ours], in: lines[(ours + 1)...]) {
      return Finding(
        subject: "pam",
        message: "A finger or passcode skips the required \(skipped.module) in the PAM stack of \(service)",
        remedy: "Move that module's line above pam_biod.so, or run: sudo pam-auth-update --disable biod")
    }
    guard
      let earlier = lines[..<ours].first(where: {
        ["pam_unix.so", "pam_sss.so", "pam_deny.so"].contains($0.module)
      })
    else {
      return Finding(subject: "pam", message: "pam_biod.so is in the PAM stack of \(service)")
    }
    return Finding(
      subject: "pam", message: "pam_biod.so comes after \(earlier.module) in the PAM stack of \(service)",
      remedy: "Move its line above that one, or run: sudo pam-auth-update --force")
  }

  /// A module that a password login must pass, and a success of `ours` does not. What the password itself skips,
  /// as pam_unix.so's own jump does pam_deny.so, is not one.
  private func jumpedOver(by ours: Line, in later: ArraySlice<Line>) -> Line? {
    var skipped = later.prefix(jump(of: ours))
    while let line = skipped.popFirst() {
      let isRequired =
        ["required", "requisite"].contains(line.control)
        || ["default=bad", "default=die"].contains { line.control.contains($0) }
      let isSecondFactor = !["pam_unix.so", "pam_deny.so", "pam_permit.so", "pam_faillock.so"].contains(
        line.module)
      if isRequired, isSecondFactor { return line }
      if line.module == "pam_unix.so" { skipped = skipped.dropFirst(jump(of: line)) }
    }
    return nil
  }

  /// How many lines a success passes over.
  private func jump(of line: Line) -> Int {
    let action = line.control.split(separator: " ").first { $0.hasPrefix("success=") }?.dropFirst(
      "success=".count)
    return line.control == "sufficient" || action == "done" ? .max : max(0, action.flatMap { Int($0) } ?? 0)
  }

  /// Nil if there is no such service. `seen` keeps a file that includes itself from being read for ever.
  private func lines(of service: String, seen: [String] = []) -> [Line]? {
    let paths = service.hasPrefix("/") ? [service] : Self.folders.map { "\($0)/\(service)" }
    guard !seen.contains(service), let text = paths.lazy.compactMap({ try? Files.text($0) }).first else {
      return nil
    }
    return text.replacing("\\\n", with: " ").split(whereSeparator: \.isNewline).flatMap { line -> [Line] in
      let words = line.prefix { $0 != "#" }.split(whereSeparator: \.isWhitespace).map(String.init)
      let isAuth = ["auth", "-auth"].contains(words.first?.lowercased())
      if words.first == "@include" || isAuth && ["include", "substack"].contains(words.dropFirst().first) {
        return words.last.flatMap { lines(of: $0, seen: seen + [service]) } ?? []
      }
      guard isAuth, let index = words.firstIndex(where: { $0.hasSuffix(".so") }) else { return [] }
      let control = words[..<index].dropFirst().joined(separator: " ").lowercased().filter {
        !"[]".contains($0)
      }
      return [(control, String(words[index].split(separator: "/").last ?? ""), Array(words[(index + 1)...]))]
    }
  }
}
