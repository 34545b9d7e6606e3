"""How a person works each kind of program that asks who they are."""

from machine import eventually


class Host:
    """A subclass names its `desktop`, and has `prompt`, which makes it ask, and `has_let_in`."""

    def ask_for_finger(self):
        if self.needs_enter:
            self.machine.type("\n")
        self.daemon.await_listening()

    def answer(self, text):
        self.machine.type(text + "\n")

    def prompt_again(self):
        """Returns when it takes a password, now that the finger has failed."""

    def await_entry(self):
        eventually(self.has_let_in, "alice to be let in")

    def leave(self):
        """Undoes the entry, so that `prompt` can be called again."""


class Command(Host):
    """Runs `program` on the console."""

    def prompt(self):
        self.machine.sh("rm -f /tmp/status; printf '\\033c' >/dev/tty1")
        self.screen.send(f"{self.program} id -un; echo $? >/tmp/status")
        eventually(lambda: "assword" in self.machine.console(), "the prompt")

    def has_let_in(self):
        return self.screen.status() == 0 and self.machine.console().endswith("root")


class Locker(Host):
    """A lock screen that is a `program`, which ends at unlock."""

    def prompt(self):
        self.screen.launch(self.program)
        eventually(lambda: not self.screen.is_bare(), "the lock screen")
        self.machine.settle()

    def has_let_in(self):
        return self.screen.status() == 0 and self.screen.is_bare()


class SessionLocker(Host):
    """A desktop's own lock screen, which logind starts and knows of."""

    def lock(self):
        self.machine.sh(f"loginctl lock-session {self.machine.session()['Id']}")
        eventually(lambda: self.machine.session()["LockedHint"], "the lock screen")

    def has_let_in(self):
        return not self.machine.session()["LockedHint"]


class Greeter(Host):
    def has_let_in(self):
        return self.screen.has_alice()

    def leave(self):
        eventually(self.screen.is_bare, "alice's session")
        self.screen.send("swaymsg exit")
        eventually(lambda: not self.screen.has_alice(), "the session to end")
        self.machine.sh("pkill -u alice -x 'commands|cat'", check=False)
