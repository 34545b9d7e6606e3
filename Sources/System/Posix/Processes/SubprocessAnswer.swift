extension Subprocess {
  package struct Answer {
    /// Nil if a signal ended the program.
    package let status: Int32?
    package let output: String
    package let errors: String

    /// The start of `errors`, on one line.
    package var complaint: String {
      String(errors.split(whereSeparator: \.isNewline).prefix(2).joined(separator: "; ").prefix(400))
    }
  }

  /// Like `run`, for a program whose output is data: that comes back whole, and apart from its errors.
  package static func ask(_ command: [String], input: [UInt8] = []) throws -> Answer {
    let files = try [input, [], []].map(Descriptor.inMemory)
    let status = try Subprocess(command, descriptors: files, isDetached: true).status()
    let texts = try files.dropFirst().map { file in
      try file.rewind()
      return String(decoding: try file.readAll(limit: 16 << 20), as: UTF8.self)
    }
    return Answer(status: status, output: texts[0], errors: texts[1])
  }
}
