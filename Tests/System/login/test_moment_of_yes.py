"""Every rule holds when the yes is given, for a reuse window as for a touch."""

import os
from pathlib import Path

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.desktop import PROPERTIES
from support.waiting import eventually

SIGN = ["sign", "--key", "app", "--audience", "app", "nonce"]
CLOSINGS = {
    "locked": ["passwd", "--quiet", "--lock", "alice"],
    "expired": ["chage", "--expiredate", "2020-01-01", "alice"],
    "inactive": ["chage", "--lastday", "2020-01-01", "--maxdays", "30", "--inactive", "7", "alice"],
}


@pytest.fixture
def close_account():
    shadow = Path("/etc/shadow")
    original = shadow.read_text()
    yield lambda how: sandbox.run(*CLOSINGS[how])
    shadow.write_text(original)


def open_window(daemon, method):
    daemon.set_passcode()
    daemon.ctl("key", "create", "app", "--reuse", "300", by="alice")
    typed = {"finger": "", "passcode": "271828\n", "password": "correct horse\n"}[method]
    daemon.ctl(*SIGN, "--with", method, by="alice", input=typed, touches=["one"])
    daemon.ctl(*SIGN, by="alice")


def test_a_window_that_the_passcode_opened_is_no_finger(biod):
    open_window(biod, "passcode")
    assert "Swipe" in biod.ctl(*SIGN, "--with", "finger", by="alice", touches=["one"]).stderr
    assert "Swipe" not in biod.ctl(*SIGN, "--with", "finger", by="alice").stderr


@pytest.mark.parametrize("method", ["finger", "password"])
@pytest.mark.parametrize("how", [*CLOSINGS, "lockout"])
def test_a_window_ends_with_the_account_and_at_a_lockout(biod, close_account, method, how):
    open_window(biod, method)
    biod.lock_out() if how == "lockout" else close_account(how)
    assert biod.ctl(*SIGN, by="alice", expect=1).stdout == ""


@pytest.mark.parametrize("how", CLOSINGS)
def test_a_request_that_was_waiting_ends_with_the_account(biod, close_account, how):
    login = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info", "finger")
    close_account(how)
    biod.reader.touch("one")
    assert login.result() == pam.AUTHINFO_UNAVAIL
    assert "The account" in biod.ctl("sign", "--audience", "app", "nonce", by="alice", expect=1).stderr
    assert not {"login_succeeded", "statement_signed"} & set(biod.events())


def test_a_failed_call_to_logind_keeps_what_was_known_and_is_made_again(make_desktop, make_daemon):
    logind = (desktop := make_desktop(logind=True)).logind
    session = logind.add_session("alice")
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()

    def is_locked():
        return "unlockedAt" not in (lock := daemon.ask("GetScreenLock")["parameters"]) and "lockedAt" in lock

    def fail_once(path, *method, then):
        mark = f"failed_{method[1]}"
        code = f"if not hasattr(self, '{mark}'):\n self.{mark} = True; raise ValueError()\nret = {then}"
        logind.mock("AddMethod", "sssss", *method, code, path=path)

    roots = logind.add_session("root", active=False)
    logind.update(roots, LockedHint=True)
    eventually(is_locked)
    facts = "{'Remote': False, 'Active': False, 'LockedHint': True}"
    fail_once(roots, PROPERTIES, "GetAll", "s", "a{sv}", then=facts)
    logind.add_session("bob", active=False)
    eventually(lambda: len(logind.mock("GetMethodCalls", "s", "GetAll", path=roots)) >= 2, "a second call")
    assert is_locked()
    listing = f"[('c0', {os.stat('/run/alice').st_uid}, 'alice', 'seat0', {session!r})]"
    fail_once(logind.PATH, logind.MANAGER, "ListSessions", "", "a(susso)", then=listing)
    logind.end_session(roots)
    eventually(lambda: not is_locked(), "a second call")
    fail_once(logind.PATH, logind.MANAGER, "GetSessionByPID", "u", "o", then=repr(session))
    daemon.ctl("verify", by="alice", touches=["one"])


@pytest.fixture
def slow_users(folder):
    """A pipe. While a look-up of the user "faraway" has it open, that look-up waits."""
    source = Path(__file__).parents[1] / "support/slow_users.c"
    sandbox.run("cc", "-shared", "-fPIC", "-o", folder / "libnss_slow.so.2", source)
    os.mkfifo(folder / "slow")
    switch = Path("/etc/nsswitch.conf")
    original = switch.read_text()
    switch.write_text("passwd: slow files\ngroup: files\nshadow: files\n")
    yield folder / "slow"
    switch.write_text(original)


def test_a_slow_user_database_delays_only_the_user_who_is_in_it(slow_users, make_daemon):
    daemon = make_daemon("device")
    daemon.environment |= {"LD_LIBRARY_PATH": str(daemon.folder), "SLOW_USERS": str(slow_users)}
    daemon.start().enroll()
    waiting = daemon.begin("key", "list", "--user", "faraway")
    with slow_users.open("w"):
        daemon.ctl("verify", by="alice", touches=["one"])
        assert waiting.poll() is None
    assert finish(waiting).returncode == 0
