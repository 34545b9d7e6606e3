"""GNOME's lock screen and polkit prompt."""

from cases import EveryHost, LockScreenThatListens
from daemon import PASSWORD
from desktops import GNOME
from hosts import Host, SessionLocker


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
