// The least that a program can do to log someone in through libpam, for the tests, the demo and the
// benchmark. It prints each of PAM's messages as a line, and reads each answer as one. Its last line is
// "result CODE MICROSECONDS", after a "leak" line if the modules left anything behind in the process.

import BiodCPAM
import BiodPosix
import Glibc

let options = try Options(
  Array(CommandLine.arguments.dropFirst()), flags: ["thread", "tick", "touch-at-prompt"],
  valued: ["confdir", "rhost", "reader", "touch"])
guard options.operands.count == 2 else {
  Descriptor.errors.show(
    "Usage: pam-host [--confdir DIR] [--rhost HOST] [--thread] [--tick]\n"
      + "  [--reader SOCKET --touch COMMAND [--touch-at-prompt]] SERVICE USER\n")
  exit(2)
}
/// With `--touch`, each cue is answered at once by that command to a virtual reader. So is a prompt that stands
/// for the cue, with `--touch-at-prompt`.
let touch = options["reader"].map { (socket: $0, command: Array((options["touch"] ?? "").utf8)) }
let clock = ContinuousClock()
var start = clock.now

@MainActor func microseconds() -> Int { Int((clock.now - start) / .microseconds(1)) }

@MainActor func respond(to message: pam_message) -> String? {
  let text = String(cString: message.msg)
  if let touch, message.msg_style == PAM_TEXT_INFO {
    try? UnixSocket.connect(to: touch.socket, patience: 1).write(touch.command)
    return ""
  }
  if let touch, options.has("touch-at-prompt") {
    // The prompt is shown before the reader is open.
    while (try? UnixSocket.connect(to: touch.socket, patience: 1).write(touch.command)) == nil { usleep(20) }
    while true { pause() }
  }
  let kinds = [PAM_TEXT_INFO: "info", PAM_ERROR_MSG: "error"]
  Descriptor.output.show("\(kinds[message.msg_style] ?? "prompt") \(microseconds()) \(text)\n")
  return kinds[message.msg_style] == nil ? try? Descriptor.input.readLine(limit: 4096) : ""
}

nonisolated func idle(_: UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer? { while true { pause() } }

func footprint() throws -> [String] {
  let signals = try Files.text("/proc/self/status").split(separator: "\n").filter { line in
    ["SigBlk", "SigIgn", "SigCgt", "Threads"].contains(where: line.hasPrefix)
  }
  return try signals.map(String.init) + Files.list("/proc/self/fd")
    + [Files.text("/proc/self/task/\(getpid())/children")]
}

var conversation = pam_conv(
  conv: { count, messages, reply, _ in
    let responses = calloc(Int(count), MemoryLayout<pam_response>.stride)?.assumingMemoryBound(
      to: pam_response.self)
    for index in 0..<Int(count) {
      guard let message = messages?[index]?.pointee, let answer = respond(to: message) else {
        return PAM_CONV_ERR
      }
      responses?[index].resp = strdup(answer)
    }
    reply?.pointee = responses
    return PAM_SUCCESS
  }, appdata_ptr: nil)

if options.has("thread") {
  var thread = pthread_t()
  pthread_create(&thread, nil, idle, nil)
}
// As in a host that keeps time by the alarm signal.
if options.has("tick") { signal(SIGALRM) { _ in } }
let before = try footprint()
start = clock.now
var handle: OpaquePointer?
// The user's name goes to PAM byte for byte, whether or not it is UTF-8.
let user = CommandLine.unsafeArgv[Int(CommandLine.argc) - 1]
var result = pam_start_confdir(options.operands[0], user, &conversation, options["confdir"], &handle)
if let handle {
  if let host = options["rhost"] { pam_set_item(handle, PAM_RHOST, host) }
  result = pam_authenticate(handle, 0)
  pam_end(handle, result)
}
let elapsed = microseconds()
let after = try footprint()
if after != before { Descriptor.output.show("leak \(before) became \(after)\n") }
Descriptor.output.show("result \(result) \(elapsed)\n")
