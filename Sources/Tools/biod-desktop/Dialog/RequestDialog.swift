import BiodEventLoop
import BiodGTK
import BiodKit
import BiodRequestStory
import BiodTranslation

/// One window for all the requests that have no prompt of their own.
///
/// It is built at the start of the session and then hidden, since starting GTK takes longer than a request
/// should wait. While hidden it sleeps in one call to the daemon.
@Loop final class RequestDialog {
  private let application: Application
  private let biod = Biod()
  private let view = RequestView()
  private let typing: TypingGuard
  private var waiting: [WaitingRequest] = []
  private var shown: WaitingRequest?
  /// The request whose passcode or password is being checked.
  private var checking: Int?
  /// The last one that was answered here. Whoever did that is looking at this window.
  private var answered: Int?
  private var answers = TypedAnswers()
  private var hasAnnouncedFocus = false

  init(in application: Application) {
    self.application = application
    typing = TypingGuard(view.window)
    typing.onChange = { [self] in showGuard() }
    view.field.onChange { [self] in updateButton() }
    view.approve.onClick { [self] in approve() }
    view.accounts.onChoice = { [self] account in
      guard let id = shown?.id else { return }
      Loop.spawn { [biod] in _ = try? await biod.call(ChooseAccount(user: nil, id: id, account: account)) }
    }
    view.reuse.onChoice = { [self] index in
      guard let id = shown?.id, let seconds = shown?.reuseChoices.dropFirst(index).first else { return }
      Loop.spawn { [biod] in _ = try? await biod.call(ChooseReuse(user: nil, id: id, seconds: seconds)) }
    }
    view.listen.onClick { [self] in pick(shown) }
    view.cancel.onClick { [self] in deny([shown].compactMap { $0 }) }
    view.cancelAll.onClick { [self] in deny(waiting) }
    // The window manager's keys, such as Alt+F4, may have been meant for another window too.
    view.window.onCloseRequest { [self] in if typing.isOpen, let shown { deny([shown]) } }
    // A second start of the dialog has nothing to show.
    application.onActivate {}
    view.prepare()
  }

  func run() async throws {
    try await biod.watchRequests(asDialog: true, retryingAfter: pause) {
      await show($0.filter { !$0.ownPrompt })
    }
  }

  private func show(_ requests: [WaitingRequest]) async {
    let before = shown?.id
    // A touch approves the request that has the reader, so that is the one to show.
    let next = requests.first(where: \.hasReader) ?? requests.first { $0.id == before } ?? requests.first
    if let next, next.id != before { view.tell(await RequestStory.find(for: next)) }
    (waiting, shown) = (requests, next)
    if shown?.id != before { answers = TypedAnswers() }
    guard let shown else {
      view.window.isVisible = false
      view.field.text = ""
      (checking, answered) = (nil, nil)
      return
    }
    view.show(shown, among: requests.count)
    guard shown.id != before else { return }
    // What was typed for one request must not answer another.
    view.reset(for: shown)
    if before == nil || before != answered { typing.restart() }
    updateButton()
    if before == nil { view.window.present() }
  }

  private func showGuard() {
    view.field.setBusy(!typing.isOpen)
    if typing.isOpen, !hasAnnouncedFocus {
      hasAnnouncedFocus = true
      view.window.announceFocus()
    }
    guard typing.hasDroppedKeys else { return }
    // An input method can deliver text without key events.
    view.field.text = ""
    // Translators: keys of the keyboard.
    view.say(
      typing.isOpen
        ? translate("Your keys were ignored. You can type now.")
        : translate("Keys are ignored until you pause."))
  }

  private func updateButton() {
    view.approve.isSensitive = !view.field.text.isEmpty && checking != shown?.id
  }

  private func approve() {
    guard let request = shown, request.approvable, checking != request.id, !view.field.text.isEmpty else {
      return
    }
    let proof = answers.proof(view.field.text, mayBePasscode: request.methods.contains(.passcode))
    (checking, answered) = (request.id, request.id)
    view.field.text = ""
    view.field.focus()
    view.say(translate("Checking…"))
    Loop.spawn { [self] in
      do throws(Refusal) { _ = try await biod.call(Approve(user: nil, id: request.id, proof: proof)) } catch {
        if checking == request.id { checking = nil }
        guard shown?.id == request.id else { return }
        answered = nil
        view.say(error.translated, isError: true)
        updateButton()
      }
    }
  }

  private func pick(_ request: WaitingRequest?) {
    guard let id = request?.id else { return }
    Loop.spawn { [self] in
      do throws(Refusal) { _ = try await biod.call(Pick(user: nil, id: id)) } catch {
        if shown?.id == id { view.say(error.translated, isError: true) }
      }
    }
  }

  private func deny(_ requests: [WaitingRequest]) {
    answered = shown?.id
    // The one that has the reader goes last, so that no other gets a turn.
    let ids = requests.map(\.id).filter { $0 != answered } + [answered].compactMap { $0 }
    Loop.spawn { [biod] in for id in ids { _ = try? await biod.call(Deny(user: nil, id: id)) } }
  }
}
