import BiodAgeKeys
import BiodAgeStanzas
import BiodBase64
import BiodPosix
import BiodProtocol

/// age's plugin protocol (c2sp.org/age-plugin), for native X25519 stanzas.
struct AgePlugin: Helper {
  /// What the protocol reports with its `error` command.
  private struct Fault: Error {
    let place: [String]
    let message: String
  }

  static let help = """
    Usage: age-plugin-biod --age-plugin=identity-v1|recipient-v1

    Decrypts for age, sops and passage with a key that stays in biod. age runs it for an identity of biod's.

    To set it up:  biodctl key create NAME --for age
                   biodctl key show NAME --format age-identity >> IDENTITIES
    To undo that:  encrypt your files to another key first, and then remove that line from IDENTITIES
    """

  private let asker: Asker
  private let input = LineReader(.input)

  init(asking asker: Asker) { self.asker = asker }

  func run(_ words: [String]) throws {
    let machine = try Options(words, flags: [], valued: ["age-plugin"])["age-plugin"]
    guard machine == "identity-v1" || machine == "recipient-v1" else {
      throw Refusal(.invalidInput, "age runs this with --age-plugin=identity-v1 or recipient-v1. See --help.")
    }
    do {
      let orders = try readOrders()
      let recipients = try orders.filter { $0.command == "add-identity" }.enumerated().map { index, order in
        guard order.arguments.count == 1, let recipient = AgeRecipient(identity: order.arguments[0]) else {
          let message = "That identity is damaged. Run: biodctl key show NAME --format age-identity"
          throw Fault(place: ["identity", String(index)], message: message)
        }
        return recipient
      }
      try machine == "identity-v1" ? unwrap(orders, with: recipients) : wrap(orders, for: recipients)
    } catch {
      try send(error as? Fault ?? Fault(place: ["internal"], message: "\(error)"))
    }
    try Descriptor.output.write(Stanza("done").bytes)
  }

  private func readOrders() throws -> [Stanza] {
    var (orders, size) = ([Stanza](), 0)
    while case let order = try Stanza(from: input), order.command != "done" {
      orders.append(order)
      size += order.bytes.count
      guard size <= 2 << 20 else { throw Refusal(.limitReached, "age sent over 2 MiB of stanzas.") }
    }
    return orders
  }

  private func unwrap(_ orders: [Stanza], with recipients: [AgeRecipient]) throws {
    var (wanted, counts, spoiled) = ([(file: Int, stanza: X25519Stanza)](), [Int: Int](), Set<Int>())
    for order in orders where order.command == "recipient-stanza" {
      guard order.arguments.count >= 2, let file = Int(order.arguments[0]), file >= 0 else {
        throw Refusal(.invalidInput, "A recipient-stanza lacks its file's number or its type.")
      }
      defer { counts[file, default: 0] += 1 }
      guard order.arguments[1] == X25519Stanza.type else { continue }
      if let stanza = X25519Stanza(arguments: Array(order.arguments[2...]), body: order.body) {
        wanted.append((file, stanza))
      } else if spoiled.insert(file).inserted {
        try send(
          Fault(
            place: ["stanza", String(file), String(counts[file] ?? 0)],
            message: "The X25519 stanza is malformed."))
      }
    }
    wanted.removeAll { spoiled.contains($0.file) }
    for recipient in recipients where !wanted.isEmpty {
      var opened: Set<Int> = []
      for case (let (file, _), let key?) in zip(
        wanted, try fileKeys(in: wanted.map(\.stanza), for: recipient))
      where opened.insert(file).inserted {
        try send(Stanza("file-key", [String(file)], body: Base64.standard.decode(key) ?? []))
      }
      wanted.removeAll { opened.contains($0.file) }
    }
  }

  private func fileKeys(in stanzas: [X25519Stanza], for recipient: AgeRecipient) throws -> [String?] {
    var asker = asker
    asker.tell = { try? send(Stanza("msg", body: Array($0.printable.utf8))) }
    let encoded = Base64.standard.encode(stanzas.flatMap(\.bytes))
    do {
      return try asker.call(to: "decrypt with your age key") {
        UnwrapFileKeys(user: nil, proof: $0, recipient: recipient.text, stanzas: encoded)
      }.fileKeys
    } catch let refusal as Refusal where [.notFound, .invalidated].contains(refusal.kind) {
      // At an error age would give up, and the person may have another identity for this file.
      asker.tell(refusal.description)
      return []
    }
  }

  /// For `age --encrypt --identity`, as passage runs it. The identity has the public key, so this needs no daemon.
  private func wrap(_ orders: [Stanza], for recipients: [AgeRecipient]) throws {
    guard !orders.contains(where: { $0.command == "add-recipient" }) else {
      throw Fault(
        place: ["recipient", "0"], message: "biod has no recipients of its own. Use: biodctl key show NAME")
    }
    let fileKeys = orders.filter { $0.command == "wrap-file-key" }.map(\.body)
    guard fileKeys.allSatisfy({ $0.count == X25519Stanza.fileKeySize }),
      fileKeys.count * recipients.count <= ItemLimits.stanzas
    else {
      throw Refusal(.invalidInput, "Give file keys of 16 bytes, for up to \(ItemLimits.stanzas) stanzas.")
    }
    let wrapped = try fileKeys.map { key in try recipients.map { try X25519Stanza(wrapping: key, for: $0) } }
    for (file, stanzas) in wrapped.enumerated() {
      for stanza in stanzas {
        let arguments = [String(file), X25519Stanza.type, Base64.unpadded.encode(stanza.share)]
        try send(Stanza("recipient-stanza", arguments, body: stanza.body))
      }
    }
  }

  private func send(_ fault: Fault) throws {
    try send(Stanza("error", fault.place, body: Array(fault.message.printable.utf8)))
  }

  /// Waits for age's answer, which changes nothing here.
  private func send(_ stanza: Stanza) throws {
    try Descriptor.output.write(stanza.bytes)
    _ = try Stanza(from: input)
  }
}
