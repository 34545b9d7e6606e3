import BiodEventLoop
import BiodGTK
import BiodTranslation

@Loop final class HelpPage: Page {
  let list: GroupList

  init() {
    let (fingers, items) = (Group(translate("Fingers")), Group(translate("Keys and Secrets")))
    fingers.show([
      Row(
        translate("If your finger is not recognised"),
        translate(
          "Dry it, and cover more of the reader. After five wrong tries, fingers are locked until you use your passcode or password."
        )),
      Row(
        translate("If you are never asked for a finger"),
        translate("Look on the System page. It checks the reader, and each program that could ask.")),
      Row(
        translate("Where your fingerprints are"),
        translate(
          "They are encrypted on this machine, or kept on the reader's own chip. Only a backup takes them anywhere else."
        )),
    ])
    items.show([
      Row(
        translate("When a program asks"),
        translate(
          "A window says which program it is, and what it wants. Touch the reader only if you expected that.")
      ),
      Row(
        translate("Before you add a finger"),
        translate(
          "Keys and secrets that take only a finger are lost when you add one, or delete the last. biod warns you first."
        )),
      Row(
        translate("If you lose this machine"),
        translate(
          "Only a backup brings back the keys, passkeys and secrets that were made here. Save one on the System page."
        )),
    ])
    list = GroupList([fingers, items])
  }

  func load() {}
}
