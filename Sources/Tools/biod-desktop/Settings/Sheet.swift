import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// A form over the settings window. It stays until its action succeeds or the user cancels, so that a refusal
/// loses nothing that was typed.
@Loop final class Sheet {
  /// `isAgreed` says that the user has read what the change would make unusable, and gone on.
  typealias Attempt = @Loop (_ isAgreed: Bool) async throws -> Void

  struct Step {
    let number: Int
    let count: Int
    var isOptional = true
  }

  /// False for work that cannot be stopped once it has begun.
  var isInterruptible = true {
    didSet { cancel.isSensitive = work == nil || isInterruptible }
  }
  let window: Window
  private let inputs: [(widget: Widget, withName: Widget)]
  private let form: Widget
  private let message = Label(width: 36, centred: true)
  private let cancel = Button(translate("Cancel"))
  private let caption = Label(centred: true).styled("dim-label")
  private let action: Button
  private let outcome = Promise<Bool>()
  private var work: Task<Void, Never>?
  private var isAgreed = false

  init(
    _ title: String, _ text: String = "", verb: String, isDestructive: Bool = false, over parent: Window,
    picture: Widget? = nil, inputs: [(name: String, widget: Widget)] = []
  ) {
    self.inputs = inputs.map {
      ($1, .column(spacing: 6, [Label($0, width: 30).styled("heading"), $1.named($0)]))
    }
    action = Button(verb).styled(isDestructive ? "destructive-action" : "suggested-action")
    form = .column(spacing: 12, self.inputs.map(\.withName)).styled("form")
    form.isVisible = inputs.contains { $0.widget.isVisible }
    let heading = Label(title, width: 24, centred: true).styled("title-2")
    let parts = [caption, picture, heading, Label(text, width: 36, centred: true), form]
    let content = Widget.column(spacing: 12, parts.compactMap { $0 }).styled("dialog-content")
    let answers = Widget.column(spacing: 12, [message, .line(spacing: 12, evenly: true, [cancel, action])])
    window = Window(
      dialog: title, over: parent,
      .column(spacing: 0, [.scrolling(content), answers.styled("dialog-buttons")]))
    window.describe(as: text)
    window.setDefault(action)
    for (widget, withName) in self.inputs { withName.isVisible = widget.isVisible }
  }

  /// Makes it one step of the first set-up, which can be skipped.
  func mark(as step: Step?) {
    guard let step else { return }
    caption.text = translate("Step \(step.number) of \(step.count)")
    if step.isOptional { cancel.setTitle(translate("Skip")) }
  }

  /// For news, where there is nothing to decide.
  func acknowledge() async {
    cancel.isVisible = false
    _ = await run { _ in }
  }

  /// Whether `attempt` succeeded in the end. `atOnce` starts it without a press of the button.
  func run(atOnce: Bool = false, _ attempt: @escaping Attempt) async -> Bool {
    action.onClick { [weak self] in self?.start(attempt) }
    cancel.onClick { [weak self] in self?.close() }
    window.onCloseRequest { [weak self] in self?.close() }
    focusFirst()
    window.present()
    if atOnce { start(attempt) }
    let isDone = (try? await outcome.value()) ?? false
    work?.cancel()
    for case (let field as Field, _) in inputs { field.text = "" }
    window.destroy()
    return isDone
  }

  func say(_ text: String, style: String? = nil) {
    message.text = text
    message.setStyle(style, among: ["error", "warning"])
    window.announce(message.text)
  }

  /// Leaves only the heading, the picture and the messages, until the attempt fails.
  func hideForm() {
    cancel.focus()
    (form.isVisible, action.isVisible) = (false, false)
  }

  /// Shows an input that was made hidden.
  func reveal(_ widget: Widget) {
    for input in inputs where input.widget === widget {
      (input.withName.isVisible, widget.isVisible) = (true, true)
    }
  }

  private func close() { if work == nil || isInterruptible { outcome.fulfil(false) } }

  private func start(_ attempt: @escaping Attempt) {
    guard work == nil else { return }
    (action.isSensitive, cancel.isSensitive) = (false, isInterruptible)
    say("")
    work = Loop.spawn { [self] in
      do {
        try await attempt(isAgreed)
        outcome.fulfil(true)
      } catch {
        if !outcome.isSettled { show(error) }
      }
      work = nil
    }
  }

  private func show(_ error: any Error) {
    (action.isSensitive, cancel.isSensitive) = (true, true)
    (form.isVisible, action.isVisible) = (inputs.contains { $0.widget.isVisible }, true)
    let kind = (error as? Refusal)?.kind
    guard kind == .wouldInvalidate else {
      let isSecretWrong = [.wrongPassword, .wrongPasscode, .passwordOnly, .passwordRequired].contains(kind)
      focusFirst(preferringSecret: isSecretWrong)
      return say(error.translated, style: "error")
    }
    isAgreed = true
    action.setTitle(translate("Continue Anyway"))
    action.setStyle("destructive-action", among: ["destructive-action", "suggested-action"])
    // A second Enter must not agree to a loss.
    cancel.focus()
    say(error.translated, style: "warning")
  }

  private func focusFirst(preferringSecret: Bool = false) {
    let fields = inputs.compactMap { $0.widget as? Field }.filter(\.isVisible)
    let secret = preferringSecret ? fields.first(where: \.isSecret) : nil
    ((secret ?? fields.first) as Widget? ?? (cancel.isVisible ? cancel : action)).focus()
  }
}

extension Sheet {
  /// Hears a call's progress on the loop, until the attempt has ended.
  func biod(reporting hear: @escaping @Loop (RequestProgress) -> Void) -> Biod {
    var biod = Biod()
    biod.onProgress = { [self] progress in Loop.spawn { [self] in if work != nil { hear(progress) } } }
    return biod
  }

  /// A field for the password, which is hidden until it is needed.
  static func fallback() -> (name: String, widget: Field) {
    let field = Field(isSecret: true)
    field.isVisible = false
    return (translate("Password"), field)
  }

  /// Asks before it deletes an item. `what` names that.
  static func delete(
    _ title: String, _ what: Phrase, over window: Window,
    _ attempt: @escaping @Loop (Biod, Proof) async throws -> Void
  ) async -> Bool {
    let password = fallback()
    let text = what + Phrase("biod can get it back only from a backup.")
    let sheet = Sheet(
      title, text.translated(), verb: translate("Delete"), isDestructive: true, over: window,
      inputs: [password])
    return await sheet.run(fallingBackOn: password.widget, attempt)
  }

  /// For a change that takes a finger or the password. The dialog for requests asks for those; if no finger
  /// could answer and there was no dialog, `password` appears here.
  func run(fallingBackOn password: Field, _ attempt: @escaping @Loop (Biod, Proof) async throws -> Void) async
    -> Bool
  {
    await run { [self] _ in
      let proof = password.text.isEmpty ? Proof.finger : .password(password.text)
      do { try await attempt(biod { [self] in say($0.phrase.translated()) }, proof) } catch {
        let kinds: [Refusal.Kind?] = [
          .notEnrolled, .readerUnavailable, .lockedOut, .wrongFinger, .passwordOnly,
        ]
        if kinds.contains((error as? Refusal)?.kind) { reveal(password) }
        throw error
      }
    }
  }
}
