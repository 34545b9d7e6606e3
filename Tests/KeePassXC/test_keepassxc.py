"""docs/password-managers.md with the real KeePassXC. Its commands are run as they are printed."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pexpect
import pytest
from support import sandbox
from support.desktop import BUS
from support.screen import ATSPI, ROOT, Node, until
from support.terminal import on_terminal
from support.waiting import PATIENCE, eventually

MASTER = r" master $(key) \n"
LOCKED, OPEN = "Passwords.kdbx [Locked] - KeePassXC", "Passwords.kdbx - KeePassXC"
PAGE = (sandbox.PROJECT / "docs/password-managers.md").read_text()
SET_UP, UNDO = re.findall(r"```sh\n(.*?)```", PAGE, re.S)
LAUNCH = re.search(r"Run `(.*?)`", PAGE)[1]


def terminal(session, commands):
    return on_terminal("sh", "-ec", commands, environment=session.environment, by="alice")


def succeed(shell):
    shell.expect(pexpect.EOF)
    assert shell.wait() == 0, shell.before


def make_database(session, master=MASTER):
    making = [*sandbox.as_user("alice"), "keepassxc-cli", "db-create", "-pt", "100", "Passwords.kdbx"]
    sandbox.run(*making, input=f"{master}\n" * 2, text=True, env=session.environment, cwd=session.folder)


def shown(session, name, program="keepassxc"):
    """Waits for a control or label on the screen. Most of KeePassXC's are hidden, and slow to walk."""

    def walk(parent):
        for node in parent.children():
            if node.has("showing"):
                yield node
                yield from walk(node)

    def find():
        for each in Node(session, f"{ATSPI}.Registry", ROOT).children():
            pid = session.bus.connection.send(*BUS, "GetConnectionUnixProcessID", "s", each.place[0])
            if Path(f"/proc/{pid}/comm").read_text().startswith(program):
                return next((node for node in walk(each) if node.name().startswith(name)), None)

    return until(find, repr(name))


def focused_title(session):
    command = "xdotool", "getwindowfocus", "getwindowname"
    return subprocess.run(command, env=session.environment, capture_output=True, text=True).stdout


def type_master_password(session):
    session.wait_for_keyboard(LOCKED)
    shown(session, "Enter Password:")
    session.type(MASTER + "\n")
    session.wait_for_keyboard(OPEN)


def lock(session):
    session.keys("ctrl+l")
    session.wait_for_keyboard(LOCKED)


def touch(session, finger):
    """Returns once biod has judged it."""
    before = session.daemon.events()
    session.daemon.reader.touch(finger)
    eventually(lambda: session.daemon.events() != before, "the touch to count")


class TestQuickUnlock:
    def ask(self, session, agent):
        """Locks the database, and returns at polkit's dialog."""
        lock(session)
        shown(session, "Unlock Database")
        session.keys("Return")  # KeePassXC answers nothing over AT-SPI until polkit has answered.
        eventually(session.daemon.requests, "polkit's helper to ask biod")
        eventually(lambda: focused_title(session).startswith("Authenticat"), "the dialog to get the keyboard")
        if agent == "MATE":  # It shows its dialog early, and drops what is typed before the prompt.
            shown(session, "Finger or password", program="polkit")

    @pytest.fixture(autouse=True, params=["KDE", "MATE"])
    def agent(self, request, session):
        make_database(session)
        session.start_agent(request.param)
        session.start_in_session("keepassxc", session.folder / "Passwords.kdbx")
        type_master_password(session)
        self.ask(session, request.param)
        return request.param

    def test_a_finger_unlocks_and_is_needed_each_time(self, session, agent):
        for again in True, False:
            touch(session, "one")
            if agent == "MATE":
                session.keys("Return")
            session.wait_for_keyboard(OPEN)
            if again:
                self.ask(session, agent)
        assert session.daemon.events().count("login_succeeded") == 2

    def test_a_wrong_finger_does_not_and_the_master_password_still_does(self, session):
        touch(session, "stranger")
        assert session.daemon.events()[-1] == "invalid_finger"
        session.keys("Escape")
        session.wait_for_keyboard(LOCKED)
        shown(session, "Failed to authenticate with Quick Unlock")
        shown(session, "Cancel").call("Action", "DoAction", "i", 0)
        type_master_password(session)

    def test_the_login_password_unlocks(self, session):
        session.type(sandbox.PASSWORDS["alice"] + "\n")
        session.wait_for_keyboard(OPEN)


class TestStartingByTouch:
    @pytest.fixture
    def master(self):
        return MASTER

    @pytest.fixture(autouse=True)
    def set_up(self, session, master):
        make_database(session, master)
        shell = terminal(session, SET_UP)
        shell.expect(": $")
        shell.waitnoecho()
        shell.sendline(master)
        succeed(shell)
        session.daemon.restart()

    def launch(self, session):
        """As from a desktop's menu, with no terminal."""
        return session.start("sh", "-c", LAUNCH)

    @pytest.mark.parametrize("master", [MASTER, "clé 鍵"])
    def test_a_touch_opens_it_and_leaves_the_password_nowhere(self, session, master):
        self.launch(session)
        touch(session, "one")
        session.wait_for_keyboard(OPEN)
        processes = [path for name in ("cmdline", "environ") for path in Path("/proc").glob(f"[0-9]*/{name}")]
        for path in [*processes, *filter(Path.is_file, session.daemon.folder.rglob("*"))]:
            with suppress(FileNotFoundError, ProcessLookupError):
                assert master.encode() not in path.read_bytes(), path

    def test_a_terminal_takes_the_login_password_too(self, session):
        with terminal(session, LAUNCH) as shell:
            shell.expect_exact("Finger or password: ")
            shell.sendline(sandbox.PASSWORDS["alice"])
            session.wait_for_keyboard(OPEN)
            session.quit_keepassxc()
            succeed(shell)

    @pytest.mark.parametrize("refusal", ["wrong fingers", "denied", "biod stopped"])
    def test_after_a_refusal_keepassxc_asks(self, session, refusal):
        biod = session.daemon
        if refusal == "biod stopped":
            biod.stop()
        self.launch(session)
        if refusal == "wrong fingers":
            for _ in range(3):
                touch(session, "stranger")
        if refusal == "denied":
            biod.ctl("deny", str(eventually(biod.requests)[0]["id"]), by="alice")
        type_master_password(session)

    def test_a_second_launch_asks_for_no_finger(self, session):
        self.launch(session)
        touch(session, "one")
        session.wait_for_keyboard(OPEN)
        lock(session)
        before = session.keepassxc_pids(), session.daemon.events()
        session.xdotool("getactivewindow", "windowminimize", "--sync")
        assert self.launch(session).wait(PATIENCE) == 0
        session.wait_for_keyboard(LOCKED)
        assert (session.keepassxc_pids(), session.daemon.events()) == before

    def test_after_a_lock_it_takes_a_new_start_or_one_typed_password(self, session):
        for again in True, False:
            self.launch(session)
            touch(session, "one")
            session.wait_for_keyboard(OPEN)
            lock(session)
            if again:
                session.quit_keepassxc()
        type_master_password(session)
        lock(session)
        shown(session, "Unlock Database")

    def test_undoing_it(self, session):
        shell = terminal(session, UNDO)
        touch(session, "one")
        succeed(shell)
        assert session.daemon.ctl("secret", "list", "--names", by="alice").stdout == ""
        assert not list((session.folder / ".local/bin").iterdir())
