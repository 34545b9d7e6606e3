"""Plasma's lock screen."""

from cases import LockScreenThatListens
from desktops import Plasma
from hosts import SessionLocker
from machine import eventually


class TestPlasmaLock(SessionLocker, LockScreenThatListens):
    desktop = Plasma

    def prompt(self):
        self.lock()
        self.machine.see(r"day, .* 2\d{3}")
        self.machine.settle()
        self.machine.type("a\b")
        self.machine.see("Switch User")

    def leave(self):
        eventually(lambda: not self.machine.is_running("kscreenlocker_greet"), "the locker to end")
