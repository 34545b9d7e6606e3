import Glibc

/// Handles signals until the function that it returns is called. One that is ignored, as under nohup, stays so.
func handle(_ signals: [Int32], with handler: @escaping sig_t) -> () -> Void {
  let earlier = signals.map { number in
    let earlier = signal(number, SIG_IGN)
    if unsafeBitCast(earlier, to: Int.self) != unsafeBitCast(SIG_IGN, to: Int.self) {
      signal(number, handler)
    }
    return earlier
  }
  return { for (number, handler) in zip(signals, earlier) { signal(number, handler) } }
}
