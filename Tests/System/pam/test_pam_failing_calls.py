"""Each system call that the module makes fails in turn. In `make sanitize`, valgrind watches."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from support import pam, sandbox
from support.reader import connect
from support.waiting import eventually

SHIM = Path(__file__).parents[1] / "support/failing_calls.c"
# The host's own Swift runtime has blocks that are "possibly" lost.
VALGRIND = "valgrind -q --vgdb=no --read-inline-info=no --leak-check=full --show-leak-kinds=definite".split()
WATCHER = VALGRIND if os.environ.get("BIOD_VALGRIND") else []
# With these failing, the module has no way to be rid of its child.
REAPING = ("kill", "waitid", "waitpid")

pytestmark = pytest.mark.timeout(900)


class Attempt:
    """One login on a terminal, in which the call named by `failing` fails."""

    def __init__(self, daemon, arguments, failing, options=()):
        self.daemon, self.failing, self.said = daemon, failing, ""
        self.log = daemon.folder / "calls"
        self.log.write_text("")
        self.keyboard, self.terminal = pty.openpty()
        settings = [f"LD_PRELOAD={daemon.folder}/shim.so", f"FAIL={failing}", f"CALLS={self.log}"]
        # As under su, the terminal is only standard input. A session's leader would acquire it.
        on_terminal = ["sh", "-c", f'(exec "$@" <{os.ttyname(self.terminal)}); exit', "sh"]
        wrapper = [*on_terminal, "env", *settings, *WATCHER]
        self.process = pam.Login(
            daemon, pam.alone(daemon, arguments), options=options, wrapper=wrapper
        ).process

    @property
    def calls(self):
        return self.log.read_text().splitlines()

    def has_said(self, text):
        """Also true once the host has ended."""
        while text not in self.said and select.select([self.process.stdout], [], [], 0)[0]:
            if not (more := os.read(self.process.stdout.fileno(), 4096)):
                return True
            self.said += more.decode()
        return text in self.said

    def type(self, answer):
        os.write(self.keyboard, answer.encode() + b"\n")

    def result(self):
        """Fails if the host crashed, kept anything of the module's, or valgrind had anything to say."""
        try:
            eventually(lambda: self.has_said("result "), f"the login to end with {self.failing} failing")
        except AssertionError:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise
        self.said += self.process.communicate()[0]
        for descriptor in self.keyboard, self.terminal:
            os.close(descriptor)
        *lines, last = self.said.splitlines()
        allowed = ("info ", "error ", "prompt ") + (("leak ",) if self.failing.startswith(REAPING) else ())
        assert all(line.startswith(allowed) for line in lines), (self.failing, self.said)
        assert self.process.returncode == 0 and last.startswith("result "), (self.failing, self.said)
        return int(last.split()[1])


def wrong_finger(daemon, failing):
    touch = ["--reader", daemon.reader.path, "--touch", "SCAN stranger"]
    return Attempt(daemon, "mode=finger tries=1", failing, touch)


def wrong_passcode(daemon, failing):
    attempt = Attempt(daemon, "mode=either", failing)
    attempt.type("999000")
    return attempt


def right_finger(daemon, failing):
    attempt = Attempt(daemon, "mode=either", failing)
    eventually(lambda: attempt.has_said("prompt ") or attempt.has_said("info "), "a cue")
    # The host would do this for a password, and it leaves the module a terminal to restore.
    modes = termios.tcgetattr(attempt.terminal)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(attempt.terminal, termios.TCSANOW, modes)

    def touch():
        if reader := connect(daemon.reader.path):
            with reader:
                reader.sendall(b"SCAN one")
        return reader

    def is_over():
        return "failed" in attempt.calls or attempt.has_said("result ")

    if failing.startswith(("fork", "socketpair")):
        attempt.type("")  # Where it cannot fork, the module asks first.
        eventually(lambda: attempt.has_said("info "), "a cue")
    eventually(lambda: touch() or is_over(), "the reader to open")
    eventually(is_over, "the finger to be taken")
    attempt.type("the failure may have left only the prompt")
    return attempt


@pytest.fixture
def rigged(biod):
    """The daemon, with the shim in its folder and a host that valgrind can read."""
    biod.set_passcode()
    sandbox.run("clang", "-shared", "-fPIC", "-Wall", "-Werror", "-o", biod.folder / "shim.so", SHIM)
    biod.programs = shutil.copytree(biod.programs, biod.folder / "programs", copy_function=os.symlink)
    # valgrind before 3.20 gives up on the DWARF 5 that Swift's runtime comes with.
    for name in "pam-host", "pam_biod.so":
        (biod.programs / name).unlink()
        sandbox.run("strip", "--strip-debug", "-o", biod.programs / name, sandbox.BIN / name)
    return biod


@pytest.mark.parametrize(
    "login, untroubled, among",
    [
        (wrong_finger, pam.MAXTRIES, "socket connect getsockopt send recv signalfd close"),
        (wrong_passcode, pam.AUTHINFO_UNAVAIL, "socketpair fork poll prctl kill waitid waitpid open read"),
        (right_finger, pam.SUCCESS, "isatty fcntl tcgetattr write tcflush tcsetattr"),
    ],
    ids=["wrong finger", "wrong passcode", "right finger"],
)
def test_no_failing_call_makes_a_yes_a_crash_or_a_leak(rigged, login, untroubled, among):
    first = login(rigged, "nothing")
    assert first.result() == untroubled
    failed = set()
    for call in dict.fromkeys(first.calls):
        # The right passcode clears the failures so far, before they come to a lockout.
        if untroubled != pam.SUCCESS:
            rigged.ctl("verify", "--with", "passcode", by="alice", input="271828\n")
        attempt = login(rigged, call)
        assert attempt.result() in (untroubled, pam.AUTHINFO_UNAVAIL, pam.CONV_ERR), call
        # How often the module polls and receives depends on timing, so the call may not come about.
        if "failed" in attempt.calls:
            failed.add(call.split()[0])
    assert failed >= set(among.split())


def test_every_system_call_of_the_modules_can_be_made_to_fail():
    symbols = subprocess.check_output(["nm", "--dynamic", sandbox.BIN / "pam_biod.so"], text=True)
    imported = set(re.findall(r" U ([a-z]\w*)@GLIBC", symbols))
    # Given valid arguments, these have no way to fail.
    infallible = "clock_gettime geteuid getpid getppid pause sigaddset sigemptyset sigprocmask syslog"
    infallible += " sigaction sigismember sigpending dladdr dlclose dlopen getauxval getpgrp getuid"
    infallible += " dgettext dngettext"
    memory = "arc4random_buf explicit_bzero free posix_memalign"
    rest = {name for name in imported if not name.startswith(("mem", "str"))}
    assert rest - {*infallible.split(), *memory.split()} == set(
        re.findall(r"(?m)^CALL\((\w+)", SHIM.read_text())
    )
