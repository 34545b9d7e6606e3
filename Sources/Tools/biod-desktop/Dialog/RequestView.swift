import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix

/// The dialog's widgets, and how a request reads in them.
@Loop final class RequestView {
  let window: Window
  let field = Field(isSecret: true)
  let listen = Button("Use Finger")
  let cancel = Button("Cancel")
  let cancelAll = Button("Cancel All").styled("flat")
  let approve = Button("Approve").styled("suggested-action")
  let accounts = RadioList().named("Account")
  let reuse = RadioList().named("Allow")
  private let picture = FingerprintPicture(side: 72)
  private let heading = Label(width: 24, centred: true).styled("title-2")
  private let facts = (0..<5).map { _ in
    (name: Label().styled("dim-label"), value: Label(width: 27).widened())
  }
  private let reader = Label(width: 36, centred: true)
  private let message = Label(width: 36, centred: true)
  private let others = Label(width: 22).styled("dim-label").widened().centred()
  private let queue: Widget

  init() {
    let card = Widget.grid(facts.map { [$0.name, $0.value] }).styled("card", "facts")
    queue = .line(spacing: 6, [others, cancelAll])
    let story = Widget.column(
      spacing: 12, [picture.widget.named("Fingerprint"), heading, card, accounts, reuse]
    )
    .styled(
      "dialog-content")
    let buttons = Widget.line(spacing: 12, evenly: true, [cancel, approve])
    let answers = Widget.column(spacing: 12, [reader, listen, field, message, buttons, queue]).styled(
      "dialog-buttons")
    window = Window(dialog: "Approval needed", .column(spacing: 0, [.scrolling(story), answers]))
    window.setDefault(approve)
  }

  /// Loads the fonts that a request will need.
  func prepare() {
    let action = "abcdefghijklmnopqrstuvwxyz"
    let request = WaitingRequest(
      id: 0, program: "biod", pid: 0, action: action, item: nil, reason: action, ownPrompt: false,
      approvable: true)
    show(request, among: 1)
    window.prepare()
  }

  func show(_ request: WaitingRequest, among count: Int) {
    heading.text = "\(request.program) wants to \(request.action)".printable
    let rows = [
      ("Program", request.pid == 0 ? nil : request.asker), ("Started by", request.origin),
      (request.item?.kind.capitalised ?? "", request.item?.name),
      ("Account", request.accounts?.count == 1 ? request.accounts?.first : nil),
      ("It says", request.reason.map { "“\($0)”" }),
    ]
    for (fact, (name, value)) in zip(facts, rows) {
      (fact.name.text, fact.value.text) = (value == nil ? "" : name, value?.printable ?? "")
    }
    facts.last?.value.styled("quotation")
    others.text = count == 2 ? "1 more request is waiting" : "\(count - 1) more requests are waiting"
    queue.isVisible = count > 1
    field.setPlaceholder(request.methods.contains(.passcode) ? "Passcode or password" : "Password")
    (field.isVisible, approve.isVisible) = (request.approvable, request.approvable)
    // With no field, the focus must rest on something that Space and Enter do not press.
    picture.widget.isFocusable = !request.approvable
    let told = rows.compactMap { name, value in value.map { "\(name): \($0.printable)" } }
    window.describe(as: ([heading.text] + told + (count > 1 ? [others.text] : [])).joined(separator: ". "))
    showReader(of: request)
    showReuse(of: request)
  }

  /// Makes ready for another request.
  func reset(for request: WaitingRequest) {
    accounts.show(request.accounts.flatMap { $0.count > 1 ? $0.map(\.printable) : nil } ?? [], width: 30)
    reuse.show(
      request.reuseChoices.map { $0 == 0 ? "Allow this time only" : "Allow for \($0.asDuration)" }, width: 30)
    showReuse(of: request)
    field.text = ""
    field.conceal()
    say("")
    (field.isVisible ? field as Widget : picture.widget).focus()
    window.announce("\(heading.text). \(reader.text)")
  }

  /// Puts a line under the field.
  func say(_ text: String, isError: Bool = false) {
    guard text != message.text else { return }
    message.text = text
    message.setStyle(isError ? "error" : "dim-label", among: ["error", "dim-label"])
    if !text.isEmpty { window.announce(text) }
  }

  /// As the daemon has it, since another program may have changed that.
  private func showReuse(of request: WaitingRequest) {
    reuse.choose(request.reuseChoices.firstIndex { $0 == request.reuse })
  }

  private func showReader(of request: WaitingRequest) {
    let (text, mood) = Self.state(of: request)
    picture.show(mood)
    listen.isVisible = request.reader?.isPaused == true
    reader.setStyle(mood.rawValue, among: ["warning", "error"])
    guard text != reader.text else { return }
    reader.text = text
    window.announce(text)
  }

  /// The counts make a second miss look and sound different from the first.
  private static func state(of request: WaitingRequest) -> (String, FingerprintPicture.Mood) {
    if let obstacle = request.obstacle {
      return (obstacle.forWindow, [.lockedOut, .wrongFinger].contains(request.fingerError) ? .error : .idle)
    }
    guard let reader = request.reader else { return ("Waiting for the fingerprint reader", .idle) }
    guard reader.event == .touch else { return (reader.message.printable, .idle) }
    guard let advice = request.advice else { return (reader.message, .listening) }
    let (count, what) = advice.event == .miss ? (request.misses, "misses") : (request.badScans, "bad scans")
    return (
      advice.message + (count > 1 ? " (\(count) \(what))" : ""), advice.event == .miss ? .error : .warning
    )
  }
}

extension WaitingRequest {
  /// In seconds. There are none unless the approval can be reused.
  var reuseChoices: [Int] {
    longestReuse.map { longest in [0, 300, 3600].filter { $0 < longest } + [longest] } ?? []
  }
}
