"""Lockers that belong to no desktop: swaylock, hyprlock, i3lock and XScreenSaver."""

from cases import HostThatNeedsEnter, LockScreenThatListens
from desktops import X11, Sway
from hosts import Host, Locker
from machine import eventually


class RingLocker(Locker):
    def prompt_again(self):
        """The ring is light blue while PAM runs."""
        eventually(lambda: self.machine.picture().getpixel((400, 270))[1] < 50, "the ring to change")


class TestSwaylock(RingLocker, HostThatNeedsEnter):
    desktop, program = Sway, "swaylock -c 000060"


class TestHyprlock(Locker, LockScreenThatListens):
    desktop, program = Sway, "hyprlock"

    def prompt(self):
        """On a slow machine hyprlock overlooks logind's first answer until more comes from the bus."""
        super().prompt()
        name = self.machine.sh("busctl list --unique | grep hyprlock").split()[0]
        self.machine.sh(f"busctl emit --destination {name} / org.biod.Test Nudge")


class TestI3lock(RingLocker, HostThatNeedsEnter):
    desktop, program = X11, "i3lock -n -c 000060"


class TestXScreenSaver(Host, HostThatNeedsEnter):
    desktop = X11

    def prompt(self):
        eventually(lambda: self.machine.is_running("xscreensaver"), "xscreensaver")
        self.machine.settle()
        self.screen.launch("xscreensaver-command -lock")
        eventually(lambda: not self.screen.is_bare(), "the lock screen")
        eventually(
            lambda: self.machine.press("shift") or self.machine.is_running("xscreensaver-auth"), "its dialog"
        )
        self.machine.see("passw")

    def prompt_again(self):
        self.machine.settle()

    def has_let_in(self):
        return self.screen.is_bare() and self.machine.is_running("xscreensaver")
