import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// The sheet that adds a finger, with a fingerprint that fills in at each touch.
@Loop final class Enrolment {
  let sheet: Sheet
  private let picture = FingerprintPicture(side: 132)
  private let finger: Choice<Finger>
  private let reader: Choice<Int?>
  private var filled = 0.0

  init(_ status: Status, password: (name: String, widget: Field), over window: Window) {
    let readers = status.readers.filter { !$0.underShutLid }
    let free = Finger.usualOrder.first { readers.first?.fingers.contains($0) != true }
    finger = Choice(Finger.allCases.map { ($0.title.translated(), $0) }, selected: free)
    reader = Choice(readers.count > 1 ? readers.map { ($0.name.printable, $0.number) } : [("", nil)])
    reader.isVisible = readers.count > 1
    sheet = Sheet(
      translate("Add a Finger"), verb: translate("Enrol"), over: window, picture: picture.widget,
      inputs: [(translate("Finger"), finger), (translate("Reader"), reader), password])
    show(.idle)
  }

  func attempt(password: String?, isAgreed: Bool) async throws {
    let call = Enroll(
      user: nil, password: password, finger: finger.value, reader: reader.value, invalidate: isAgreed)
    do { _ = try await sheet.biod(reporting: hear).call(call) } catch {
      filled = 0
      show(.idle)
      throw error
    }
  }

  private func hear(_ progress: RequestProgress) {
    sheet.hideForm()
    guard let done = progress.done, let total = progress.total, total > 0 else {
      let isSetback = [.advice, .miss].contains(progress.event)
      show(isSetback ? .warning : .listening)
      return sheet.say(progress.phrase.translated(), style: isSetback ? "warning" : nil)
    }
    filled = Double(done) / Double(total)
    show(done == total ? .success : .listening)
    // Before the first touch, the cue that names the finger stays.
    if done > 0 { sheet.say(translate("\(progress.phrase) (\(done) of \(total))")) }
  }

  private func show(_ mood: FingerprintPicture.Mood) {
    picture.show(mood, filled: mood == .idle ? 1 : filled)
    picture.widget.named(translate("Fingerprint, \(Int(filled * 100)) % enrolled"))
  }
}
