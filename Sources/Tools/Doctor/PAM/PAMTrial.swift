/// Runs a stack on paper, for a finger and for a password, to find what is wrong with biod's place in it.
struct PAMTrial {
  enum Fault {
    /// That line's jump was not lengthened when biod's line was put in its way. It must be `needed`.
    case shifted(PAMStack.Line, needed: Int)
    case comesAfter(PAMStack.Line)
    case fingerFails
    case passwordFails
    case skips(PAMStack.Line)
    case asksTwice(PAMStack.Line)
  }

  private enum Offer {
    case finger, nothing
    /// The password of a user whom this module knows.
    case password(module: String?)
  }

  private let stack: PAMStack
  private let roles: [PAMRole]
  /// Each is a set of checks that fail. A check that can send the login another way, by a jump or by ending it,
  /// is tried both ways, up to the eighth; the others succeed.
  private let circumstances: [Set<Int>]

  init(_ stack: PAMStack) {
    let roles = stack.lines.map(PAMRole.init)
    let forks = roles.indices.filter { index in
      let control = stack.lines[index].control
      return roles[index] == .check
        && (control[.success] != .ok || ![.ignore, .bad, .die].contains(control[.failure]))
    }
    (self.stack, self.roles) = (stack, roles)
    circumstances = forks.prefix(8).reduce([[]]) { sets, fork in sets + sets.map { $0.union([fork]) } }
  }

  var ourLine: PAMStack.Line? { roles.firstIndex(of: .finger).map { stack.lines[$0] } }

  func faults() -> [Fault] {
    guard let ours = roles.firstIndex(of: .finger) else { return [] }
    let shifted = shiftedJumps(over: ours)
    guard shifted.isEmpty else { return shifted }
    guard circumstances.contains(where: { fingerLogin(failing: $0) != nil }) else {
      return [stack.lines[..<ours].first(where: \.asksEveryone).map(Fault.comesAfter) ?? .fingerFails]
    }
    guard passwords.isEmpty || circumstances.contains(where: passwordLogsIn) else { return [.passwordFails] }
    let skipped = requirements { fingerLogin(failing: $0) != nil }.map(Fault.skips)
    let prompts = !stack.lines[ours].arguments.contains("mode=finger")
    let next = stack.lines[ours...].first(where: \.asksEveryone)
    return skipped + [next].compactMap { $0 }.filter { prompts && $0.asksAgain }.map(Fault.asksTwice)
  }

  /// The checks without which no password logs in, where `applies` accepts the checks that fail.
  func requirements(where applies: (Set<Int>) -> Bool = { _ in true }) -> [PAMStack.Line] {
    let open = circumstances.filter(passwordLogsIn)
    return roles.indices.filter { index in
      // A check whose failure jumps only chooses between modules.
      if case .jump = stack.lines[index].control[.failure] { return false }
      return roles[index] == .check
        && open.map { $0.union([index]) }.contains { !passwordLogsIn(failing: $0) && applies($0) }
    }.map { stack.lines[$0] }
  }

  /// Whether every login by finger calls this module.
  func fingerMeets(_ module: String?) -> Bool {
    circumstances.compactMap(fingerLogin).allSatisfy {
      $0.called.contains { stack.lines[$0].module == module }
    }
  }

  /// A control for biod's line that leaves no fault, and lets nobody in who was kept out.
  func rightControl() -> String? {
    guard let ours = roles.firstIndex(of: .finger), !passwords.isEmpty else { return nil }
    return (1...stack.lines.count - ours).lazy.map { "success=\($0) default=ignore" }.first { control in
      var mended = stack
      mended.lines[ours].control = PAMControl(control)
      let trial = PAMTrial(mended)
      return trial.faults().isEmpty
        && circumstances.allSatisfy {
          !trial.run(.nothing, failing: $0).passed || run(.nothing, failing: $0).passed
        }
    }
  }

  private var passwords: [Offer] {
    roles.indices.filter { roles[$0] == .password }.map { .password(module: stack.lines[$0].module) }
  }

  /// The run, if a finger logs in and no password is asked for.
  private func fingerLogin(failing: Set<Int>) -> PAMStack.Run? {
    let run = run(.finger, failing: failing)
    let isByFinger =
      run.called.contains { roles[$0] == .finger } && !run.called.contains { stack.lines[$0].asksEveryone }
    return run.passed && isByFinger ? run : nil
  }

  private func passwordLogsIn(failing: Set<Int>) -> Bool {
    passwords.contains { offer in
      let run = run(offer, failing: failing)
      return run.passed && run.called.contains { roles[$0] == .password && result(of: $0, offer) == .success }
    }
  }

  /// The jumps over biod's line after which nobody logs in, and somebody would if they were one longer.
  private func shiftedJumps(over ours: Int) -> [Fault] {
    func runs(of trial: PAMTrial, jumpingFrom index: Int) -> [PAMStack.Run] {
      (passwords + [.nothing]).flatMap { offer in circumstances.map { trial.run(offer, failing: $0) } }
        .filter { $0.jumps[index]?.contains(ours) == true }
    }
    return (0..<ours).flatMap { index in
      [PAMResult.success, .failure].compactMap { result -> Fault? in
        guard case .jump(let count) = stack.lines[index].control[result],
          !runs(of: self, jumpingFrom: index).contains(where: \.passed)
        else { return nil }
        var mended = stack
        mended.lines[index].control[result] = .jump(count + 1)
        let isMended = runs(of: PAMTrial(mended), jumpingFrom: index).contains(where: \.passed)
        return isMended ? .shifted(stack.lines[index], needed: count + 1) : nil
      }
    }
  }

  private func run(_ offer: Offer, failing: Set<Int>) -> PAMStack.Run {
    stack.run { failing.contains($0) ? .failure : result(of: $0, offer) }
  }

  private func result(of index: Int, _ offer: Offer) -> PAMResult {
    switch (roles[index], offer) {
    case (.always(let result), _): result
    case (.check, _), (.finger, .finger): .success
    case (.finger, _): .unavailable
    case (.password, .password(let module)) where module == stack.lines[index].module: .success
    case (.password, _): stack.lines[index].asksEveryone ? .failure : .unknownUser
    }
  }
}
