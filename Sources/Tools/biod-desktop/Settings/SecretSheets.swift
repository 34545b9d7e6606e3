import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation
import FoundationEssentials

/// The forms that add, replace and delete a secret.
@Loop struct SecretSheets {
  let window: TabbedWindow

  func add() async {
    let (name, value) = (Field(), Field(isSecret: true))
    let (policy, reuse) = (Choice.policy(among: [.owner, .finger, .open]), Choice.reuse())
    let sheet = Sheet(
      translate("Add a Secret"), verb: translate("Add"), over: window,
      inputs: [
        (translate("Name"), name), (translate("Value"), value), (translate("Released by"), policy),
        (translate("Asks again"), reuse),
      ])
    let isDone = await sheet.run { _ in
      let name = name.text.trimmed
      guard (try? await Biod().call(DescribeSecret(user: nil, name: name))) == nil else {
        throw Refusal(
          .alreadyExists,
          Phrase("There is a secret called \(name) already. Choose another name, or replace it."))
      }
      try await Biod().setSecret(
        bytes(in: value), named: name, policy: policy.value, reuseSeconds: reuse.value, using: .unasked)
    }
    if isDone { window.toast(translate("Secret added")) }
  }

  func replace(_ name: String) async {
    let (value, password) = (Field(isSecret: true), Sheet.fallback())
    let sheet = Sheet(
      translate("Replace Secret"), translate("The present value of “\(name)” will be lost."),
      verb: translate("Replace"), over: window,
      inputs: [(translate("New value"), value), password])
    let isDone = await sheet.run(fallingBackOn: password.widget) {
      try await $0.setSecret(bytes(in: value), named: name, using: $1)
    }
    if isDone { window.toast(translate("Secret replaced")) }
  }

  func delete(_ name: String) async {
    let isDone = await Sheet.delete(
      translate("Delete Secret?"), Phrase("“\(name)” will be deleted."), over: window
    ) {
      try await $0.deleteSecret(named: name, using: $1)
    }
    if isDone { window.toast(translate("Secret deleted")) }
  }

  private func bytes(in field: Field) throws -> Data {
    guard let text = field.given else {
      throw Refusal(.invalidInput, Phrase("Type or paste the value first."))
    }
    return Data(text.utf8)
  }
}
