import BiodPosix

extension Invocation {
  /// Prints each page as it comes, so that a long list needs no more memory than a short one.
  package func list<Item: Encodable, Cursor>(
    _ line: (Item) -> String, pages: (_ after: Cursor?) throws -> (items: [Item], next: Cursor?)
  ) throws {
    let isJSON = options.has("json")
    var after: Cursor?
    var separator = "["
    // Even after a failure, whose own object then follows.
    defer { if isJSON, separator != "[" { Descriptor.output.show("]\n") } }
    repeat {
      let page = try pages(after)
      let text = try page.items.map { item in
        defer { separator = ",\n" }
        return isJSON ? try separator + json(item) : line(item).printable + "\n"
      }
      try Descriptor.output.write(Array(text.joined().utf8))
      after = page.next
    } while after != nil
    if isJSON, separator == "[" { try print(["[]"]) }
  }
}
