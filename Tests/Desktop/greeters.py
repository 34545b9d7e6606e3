"""How a person works each greeter. The cases for logging in and for the keyring share these."""

from desktops import GDM, SDDM, STARTING, Greetd, LightDM
from hosts import Greeter
from machine import eventually


class Tuigreet(Greeter):
    desktop, needs_enter = Greetd, True

    def prompt(self):
        eventually(lambda: "Username:" in self.machine.console(), "the greeter")
        self.machine.type("alice\n")
        eventually(lambda: "assword" in self.machine.console(), "the prompt")

    def prompt_again(self):
        eventually(lambda: "assword:" in self.machine.console(), "the second prompt")


class LightDMGreeter(Greeter):
    desktop, needs_enter = LightDM, True

    def prompt(self):
        self.machine.see("Log In", STARTING)
        self.machine.settle()

    def prompt_again(self):
        self.machine.settle()


class SDDMGreeter(Greeter):
    desktop, needs_enter = SDDM, True

    def prompt(self):
        self.machine.see("Session|Restart", STARTING)
        self.machine.settle()

    def prompt_again(self):
        self.machine.see("Failed")
        self.machine.settle()


class GDMGreeter(Greeter):
    desktop, needs_enter = GDM, False

    def prompt(self):
        self.screen.show()
        self.machine.see("Not listed", STARTING)
        self.machine.settle()
        self.machine.type("\n")
        self.machine.see("^(?!.*Not listed).*alice")
        self.machine.settle()

    def leave(self):
        """gdm's greeter cannot start another login after a session as short as this one."""
        eventually(self.screen.is_bare, "alice's session")
        self.screen.end()
