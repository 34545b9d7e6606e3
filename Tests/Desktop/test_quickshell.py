"""A lock screen in Quickshell, which runs a stack written for pam_fprintd beside the password's."""

from cases import Cases
from daemon import PASSWORD
from desktops import Sway
from hosts import Locker
from machine import eventually

SHELL = """
import QtQuick
import Quickshell
import Quickshell.Services.Pam
import Quickshell.Wayland

ShellRoot {
  id: root
  property string typed

  function finish(result) {
    if (result !== PamResult.Success) return false
    lock.locked = false
    finger.abort()
    leave.start()
    return true
  }

  Timer { id: leave; interval: 500; onTriggered: Qt.quit() }
  Timer { id: again; interval: 250; running: true; onTriggered: finger.start() }
  PamContext {
    id: finger
    configDirectory: "/srv/shell/pam"
    config: "SERVICE"
    onCompleted: result => root.finish(result) || again.start()
  }
  PamContext {
    id: password
    configDirectory: "/srv/shell/pam"
    config: "secret"
    onResponseRequiredChanged: if (responseRequired) respond(root.typed)
    onCompleted: result => root.finish(result)
  }
  WlSessionLock {
    id: lock
    locked: true
    WlSessionLockSurface {
      color: "#000060"
      Text { anchors.centerIn: parent; color: "white"; font.pixelSize: 20; text: finger.message }
      TextInput { focus: true; onAccepted: { root.typed = text; text = ""; password.start() } }
    }
  }
}
"""


class Quickshell(Locker, Cases):
    desktop, program, needs_enter = Sway, "quickshell --path /srv/shell/shell.qml", False

    def prompt(self):
        """Like one of the real ones, it has logind take the session for locked."""
        self.machine.write("/srv/shell/shell.qml", SHELL.replace("SERVICE", self.service))
        self.machine.write(f"/srv/shell/pam/{self.service}", "auth required pam_fprintd.so max-tries=5\n")
        self.machine.write("/srv/shell/pam/secret", "auth required pam_unix.so\n")
        self.hint(True)
        super().prompt()
        self.daemon.await_listening()

    def leave(self):
        self.hint(False)

    def hint(self, is_locked):
        session = "org.freedesktop.login1 /org/freedesktop/login1/session/auto org.freedesktop.login1.Session"
        self.screen.send(f"busctl call {session} SetLockedHint b {str(is_locked).lower()}")
        eventually(lambda: self.machine.session()["LockedHint"] == is_locked, "logind to take the hint")

    def test_miss_and_then_finger(self):
        self.prompt()
        self.machine.see("your right index finger")
        self.daemon.miss()
        assert not self.has_let_in()
        self.enter_by_finger()

    def test_password_while_the_reader_listens(self):
        self.prompt()
        self.enter_by_typing(PASSWORD)
        eventually(lambda: not self.daemon.is_listening(), "the reader to be let go")


class TestQuickshellAsFprint(Quickshell):
    service = "fprint"


class TestQuickshellUnderAnotherName(Quickshell):
    service = "my-shell-finger"
