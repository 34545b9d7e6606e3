import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodRequestStory
import BiodTranslation

/// The dialog's widgets, and how a request reads in them.
@Loop final class RequestView {
  let window: Window
  let field = Field(isSecret: true)
  let listen = Button(translate("Use Finger"))
  let cancel = Button(translate("Cancel"))
  let cancelAll = Button(translate("Cancel All")).styled("flat")
  let approve = Button(translate("Approve")).styled("suggested-action")
  let accounts = RadioList().named(translate("Account"))
  let reuse = RadioList().named(translate("How long to allow it"))
  private let picture = FingerprintPicture(side: 72)
  private let icon = AppIcon(side: 72)
  private let heading = Label(width: 24, centred: true).styled("title-2")
  private let facts = FactTable()
  private let claim = Label(width: 30).styled("quotation")
  private let claimBox: Widget
  private let details = FactTable()
  private let disclosure: Disclosure
  private let reader = Label(width: 36, centred: true)
  private let message = Label(width: 36, centred: true)
  private let others = Label(width: 22).styled("dim-label").widened().centred()
  private let queue: Widget
  /// What a screen reader is told of the request.
  private var summary: [String] = []

  init() {
    let warning = Label(Self.claimHeading, width: 30).styled("dim-label", "caption")
    claimBox = Widget.column(spacing: 3, [warning, claim]).styled("claim")
    disclosure = Disclosure(translate("Details"), details.widget)
    queue = .line(spacing: 6, [others, cancelAll])
    let pictures = Widget.line(spacing: 18, [icon, picture.widget.named(translate("Fingerprint"))]).centred()
    let story = Widget.column(
      spacing: 12, [pictures, heading, facts.widget.styled("card"), claimBox, accounts, reuse, disclosure])
    let buttons = Widget.line(spacing: 12, evenly: true, [cancel, approve])
    let answers = Widget.column(spacing: 12, [reader, listen, field, message, buttons, queue])
    window = Window(
      dialog: translate("Approval Needed"),
      .column(spacing: 0, [.scrolling(story.styled("dialog-content")), answers.styled("dialog-buttons")]))
    window.setDefault(approve)
  }

  private static var claimHeading: String { translate("The program's own words, which biod has not checked") }

  /// Loads the fonts and the list of apps that a request will need.
  func prepare() {
    let request = WaitingRequest(
      id: 0, program: "", pid: 0, action: "", sentence: Phrase("{who} wants to confirm that it is you"),
      item: .key("a"),
      reason: "abcdefghijklmnopqrstuvwxyz", ownPrompt: false, approvable: true)
    tell(RequestStory(request))
    show(request, among: 1)
    RequestStory.prepare()
    window.prepare()
  }

  /// Shows what stays the same while a request waits.
  func tell(_ story: RequestStory) {
    (heading.text, claim.text) = (story.headline, story.claim?.translated() ?? "")
    (claimBox.isVisible, disclosure.isVisible) = (story.claim != nil, !story.details.isEmpty)
    icon.show(story.icon)
    facts.show(story.facts)
    details.show(story.details)
    disclosure.close()
    summary = [story.headline] + story.facts.map { "\($0.name): \($0.value)" }
    if story.claim != nil { summary.append("\(Self.claimHeading): \(claim.text)") }
  }

  func show(_ request: WaitingRequest, among count: Int) {
    others.text = translate(
      count - 1, one: "{n} more request is waiting", other: "{n} more requests are waiting")
    queue.isVisible = count > 1
    field.setPlaceholder(
      request.methods.contains(.passcode) ? translate("Passcode or password") : translate("Password"))
    (field.isVisible, approve.isVisible) = (request.approvable, request.approvable)
    // With no field, the focus must rest on something that Space and Enter do not press.
    picture.widget.isFocusable = !request.approvable
    window.describe(as: (summary + (count > 1 ? [others.text] : [])).joined(separator: ". "))
    showReader(of: request)
    showReuse(of: request)
  }

  /// Makes ready for another request.
  func reset(for request: WaitingRequest) {
    accounts.show(request.accounts.flatMap { $0.count > 1 ? $0.map(\.printable) : nil } ?? [], width: 30)
    reuse.show(
      request.reuseChoices.map {
        $0 == 0 ? translate("Allow this time only") : translate("Allow for \($0.asDuration)")
      }, width: 30)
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
      return (
        obstacle.translated(), [.lockedOut, .wrongFinger].contains(request.fingerError) ? .error : .idle
      )
    }
    guard let reader = request.reader else { return (translate("Waiting for the fingerprint reader"), .idle) }
    guard reader.event == .touch else { return (reader.phrase.translated(), .idle) }
    guard let advice = request.advice else { return (reader.phrase.translated(), .listening) }
    let (isMiss, said) = (advice.event == .miss, advice.phrase)
    let count = isMiss ? request.misses : request.badScans
    let counted =
      isMiss
      ? Phrase(count, one: "\(said) ({n} miss)", other: "\(said) ({n} misses)")
      : Phrase(count, one: "\(said) ({n} bad scan)", other: "\(said) ({n} bad scans)")
    return ((count > 1 ? counted : said).translated(), isMiss ? .error : .warning)
  }
}

extension WaitingRequest {
  /// In seconds. There are none unless the approval can be reused.
  var reuseChoices: [Int] {
    longestReuse.map { longest in [0, 300, 3600].filter { $0 < longest } + [longest] } ?? []
  }
}
