"""GNOME's lock screen and polkit prompt, and biod's dialog under it."""

from cases import Cases, EveryHost, LockScreenThatListens
from daemon import PASSWORD
from desktops import GNOME, GREEN
from hosts import Host, SessionLocker
from machine import eventually


class TestGNOMELock(SessionLocker, LockScreenThatListens):
    desktop = GNOME

    def prompt(self):
        self.lock()
        self.machine.settle()
        self.machine.type(" ")
        self.machine.see("Passw")
        self.machine.settle()


class TestGNOMEPolkit(Host, EveryHost):
    desktop = GNOME

    def prompt(self):
        self.screen.launch("pkexec --disable-internal-agent true")
        self.machine.see("Authentication Required")
        self.machine.settle()

    def has_let_in(self):
        return self.screen.status() == 0

    def test_miss_leaves_half_typed_password(self):
        self.prompt()
        self.machine.type(PASSWORD[:3])
        self.machine.settle()
        self.daemon.miss()
        self.photograph("missed")
        self.enter_by_typing(PASSWORD[3:])


class TestDialog(Cases):
    desktop = GNOME

    def test_ssh_signature_by_finger(self):
        self.machine.sh("biodctl key create work --for ssh --user alice", check=False)
        self.machine.sh("biodctl key show work --user alice >/tmp/work.pub")
        sign = "ssh-keygen -Y sign -f /tmp/work.pub -n test -"
        self.screen.launch(f"env SSH_AUTH_SOCK=/run/biod/ssh-agent.sock {sign}")
        self.machine.see("Started by")
        self.photograph("dialog")
        self.daemon.touch()
        eventually(lambda: self.screen.status() == 0, "the signature")
        assert self.daemon.count("ssh_signed", "fpt") == 1
        eventually(lambda: self.machine.picture().getpixel((400, 300)) == GREEN, "the dialog to close")
