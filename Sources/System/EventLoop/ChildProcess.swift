import BiodCGLib

/// A program that is given some bytes on standard input, and answers with its exit status.
@Loop package final class ChildProcess {
  package let pid: Int32
  private let process: OpaquePointer?

  /// The child inherits no other descriptor. Its input and its output must each fit in a pipe.
  package init(_ arguments: [String], input: [UInt8]) throws {
    let argv = arguments.map { g_strdup($0) }
    defer { for argument in argv { g_free(argument) } }
    let pipes = [G_SUBPROCESS_FLAGS_STDIN_PIPE, G_SUBPROCESS_FLAGS_STDOUT_PIPE]
    let flags = GSubprocessFlags(rawValue: pipes.reduce(0) { $0 | $1.rawValue })
    let process = try checked { g_subprocess_newv(argv.map { UnsafePointer($0) } + [nil], flags, $0) }
    self.process = process
    pid = g_subprocess_get_identifier(process).flatMap { Int32(String(cString: $0)) } ?? 0
    // A child that misses its input says so through its exit status.
    let pipe = g_subprocess_get_stdin_pipe(process)
    g_output_stream_write_all(pipe, input, gsize(input.count), nil, nil, nil)
    g_output_stream_close(pipe, nil, nil)
  }

  isolated deinit { g_object_unref(UnsafeMutableRawPointer(process)) }

  /// What a child that has ended wrote, in one buffer that the caller can wipe.
  package func output(limit: Int) -> [UInt8] {
    var bytes = [UInt8](repeating: 0, count: limit)
    var count: gsize = 0
    g_input_stream_read_all(g_subprocess_get_stdout_pipe(process), &bytes, gsize(limit), &count, nil, nil)
    bytes.removeLast(limit - Int(count))
    return bytes
  }

  /// The exit status, or nil if a signal ended the child. Cancelling kills it.
  package func status() async throws -> Int32? {
    defer { g_subprocess_force_exit(process) }
    _ = try await perform {
      g_subprocess_wait_async(process, $0, $1, $2)
    } finish: {
      g_subprocess_wait_finish(process, $0, $1)
    }
    return g_subprocess_get_if_exited(process) != 0 ? g_subprocess_get_exit_status(process) : nil
  }
}
