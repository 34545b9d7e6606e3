"""biod's dialog, under each kind of desktop."""

from cases import Cases
from daemon import PASSWORD
from desktops import GNOME, Plasma, Sway
from machine import eventually, words_in


class Dialog(Cases):
    def ask(self):
        self.machine.sh("biodctl key create work --for ssh --user alice", check=False)
        self.machine.sh("biodctl key show work --user alice >/tmp/work.pub")
        eventually(lambda: self.machine.is_running("biod-desktop"), "the dialog's process")
        self.machine.settle()
        sign = "ssh-keygen -Y sign -f /tmp/work.pub -n test -"
        self.screen.launch(f"env SSH_AUTH_SOCK=/run/biod/ssh-agent.sock {sign}")
        self.machine.see("wants to")
        self.photograph("dialog")

    def await_signature(self, method):
        eventually(lambda: self.screen.status() == 0, "the signature")
        assert self.daemon.count("ssh_signed", method) == 1
        eventually(lambda: "wants" not in words_in(self.machine.picture()), "the dialog to close")

    def test_ssh_signature_by_finger(self):
        self.ask()
        self.daemon.touch()
        self.await_signature("fpt")

    def test_it_gets_the_keyboard_for_the_password(self):
        self.ask()
        self.machine.settle()
        self.machine.type(PASSWORD + "\n")
        self.await_signature("pwd")


class TestDialogUnderGNOME(Dialog):
    desktop = GNOME


class TestDialogUnderPlasma(Dialog):
    desktop = Plasma


class TestDialogUnderSway(Dialog):
    desktop = Sway

    def ask(self):
        if not self.machine.is_running("biod-agent"):
            self.screen.send("systemd-cat biodctl agent &")
        super().ask()
