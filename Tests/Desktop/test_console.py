"""Commands at a console: sudo-rs and doas."""

from cases import EveryHost
from desktops import Console
from hosts import Command


class TestSudoRs(Command, EveryHost):
    desktop, program = Console, "sudo-rs -k"

    def test_prompt_has_one_tag(self):
        self.prompt()
        assert self.machine.console().count("[sudo") == 1, self.machine.console()
        self.enter_by_finger()


class TestDoas(Command, EveryHost):
    desktop, program = Console, "doas"
