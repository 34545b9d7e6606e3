/// The `auth` lines of a PAM service, with its includes in place, and what libpam would make of them.
struct PAMStack {
  struct Line {
    var control: PAMControl
    /// The module's file name. Nil for a line that libpam cannot understand, and so fails.
    let module: String?
    let arguments: [String]
    /// The file and line number.
    let place: String
    /// How many substacks it is in.
    let depth: Int
    /// Such a line runs nothing. A jump counts it and the deeper lines after it as one.
    var opensSubstack = false
  }

  /// One pass through the stack, by the lines' indices.
  struct Run {
    var passed = false
    var called: [Int] = []
    /// For each line that jumped, the lines that it jumped over.
    var jumps: [Int: Range<Int>] = [:]
  }

  private enum Standing {
    case undecided, passing, failing
    /// A failure was taken as `ok`. It fails the login, but `done` still ends the stack.
    case passingOnFailure
  }

  var lines: [Line]

  func run(_ resultOfLine: (Int) -> PAMResult) -> Run {
    var run = Run()
    var standing = Standing.undecided
    var standingAtStart: [Int: Standing] = [:]
    var next = 0
    while next < lines.count {
      let (index, line) = (next, lines[next])
      next += 1
      guard !line.opensSubstack else {
        standingAtStart[line.depth + 1] = standing
        continue
      }
      run.called.append(index)
      let result = line.module == nil ? .denied : resultOfLine(index)
      let action = line.control[result]
      switch action {
      case .ignore: break
      case .reset: standing = standingAtStart[line.depth] ?? .undecided
      case .ok, .done:
        if standing == .undecided || standing == .passing {
          standing = result == .success ? .passing : .passingOnFailure
        }
        if action == .done, standing != .failing { next = end(ofDepth: line.depth, from: next) }
      case .bad, .die:
        standing = .failing
        if action == .die { next = end(ofDepth: line.depth, from: next) }
      case .jump(var count):
        while count > 0, next < end(ofDepth: line.depth, from: next) {
          next = end(ofDepth: line.depth + 1, from: next + 1)
          count -= 1
        }
        if count > 0 { standing = .failing }
        run.jumps[index] = (index + 1)..<next
      }
    }
    run.passed = standing == .passing
    return run
  }

  private func end(ofDepth depth: Int, from start: Int) -> Int {
    lines[start...].firstIndex { $0.depth < depth } ?? lines.count
  }
}
