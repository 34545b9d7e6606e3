import BiodAccountProtocol
import BiodAccounts

/// Each input is an email address as someone types it.
struct EmailHarness: Harness {
  func seeds() -> [[UInt8]] {
    [
      " Ada.Example+tag@Mail.Example.COM\n", #""a \"b\"@c"@example.com"#, "Zoe\u{308}@BÜCHER.example",
      "ada@xn--bcher-kva.example", "İſΣ\u{212b}@ẞ.ｅｘａｍｐｌｅ", "用户@例子.广告", "ада@مثال.אב",
    ].map { Array($0.utf8) }
  }

  func test(_ input: [UInt8]) throws {
    let typed = String(decoding: input, as: UTF8.self)
    guard let address = EmailAddress(typed) else {
      return try require(Mailbox(typed) == nil, "the server takes nothing that a client refuses")
    }
    try require(EmailAddress(address.text) == address, "an address is its own canonical form")
    guard let mailbox = Mailbox(typed) else { return }
    for text in [mailbox.text, mailbox.ascii] {
      let ends = text.unicodeScalars.contains {
        [.control, .lineSeparator, .paragraphSeparator].contains($0.properties.generalCategory)
      }
      try require(!ends, "nothing in it ends a header")
      // Bytes, since that is what an account is looked up by, and Swift's strings equate normal forms.
      try require(Mailbox(text)?.ascii.utf8.elementsEqual(mailbox.ascii.utf8) == true, "it is one account")
    }
    let domain = mailbox.ascii.utf8.reversed().prefix { $0 != UInt8(ascii: "@") }
    try require(domain.allSatisfy("abcdefghijklmnopqrstuvwxyz0123456789-.".utf8.contains), "DNS can name it")
    try require(mailbox.ascii.utf8.count <= 254, "SMTP can carry it")
  }
}
