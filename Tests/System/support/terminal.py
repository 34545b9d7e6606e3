"""Running a command on a terminal of its own."""

import pexpect

from . import sandbox
from .waiting import PATIENCE


def on_terminal(*command, environment, by=None):
    """Starts a program on a pty of its own, as user `by`."""
    program, *words = map(str, [*sandbox.as_user(by), *command])
    return pexpect.spawn(program, words, env=environment, cwd="/", encoding="utf-8", timeout=PATIENCE)
