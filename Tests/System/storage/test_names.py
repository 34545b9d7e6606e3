"""A name is its bytes. What cannot be kept exactly is refused."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import pam, sandbox
from support.daemon import outcome
from support.desktop import SET_USERNAME, VERIFY, finger_login, named_error
from support.reader import connect

COMPOSED, DECOMPOSED = "ren\u00e9", "rene\u0301"
# Two names in Latin-1, and what repairing either would give.
LATIN, OTHER_LATIN, REPAIRED = os.fsdecode(b"ren\xe9"), os.fsdecode(b"ren\xe8"), "ren\ufffd"


@pytest.fixture
def accounts():
    passwd = Path("/etc/passwd")
    before = passwd.read_bytes()
    lines = [
        f"{name}:x:{uid}:100::/:/bin/sh\n" for uid, name in enumerate([LATIN, COMPOSED, DECOMPOSED], 7001)
    ]
    passwd.write_bytes(before + os.fsencode("".join(lines)))
    yield
    passwd.write_bytes(before)


def by_uid(daemon, uid, *words):
    command = ["setpriv", f"--reuid={uid}", sandbox.BIN / "biodctl", *words]
    return subprocess.run(command, env=daemon.client_environment, capture_output=True, text=True)


def test_a_name_that_is_not_utf_8_never_logs_in_as_another(fresh, accounts):
    assert "not UTF-8" in fresh.ctl("enroll", "--user", LATIN, touches=["one"] * 9, expect=2).stderr
    fresh.enroll(REPAIRED)
    for name in LATIN, OTHER_LATIN:
        login = pam.Login(fresh, pam.alone(fresh, "mode=finger"), user=name)
        assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])
    assert "no user name in UTF-8" in by_uid(fresh, 7001, "status").stderr
    assert finger_login(fresh, user=REPAIRED) == pam.SUCCESS


def test_two_secret_names_that_are_not_utf_8_share_no_value(fresh):
    fresh.ctl("secret", "set", REPAIRED, "--policy", "open", input="mine")
    assert "not UTF-8" in fresh.ctl("secret", "set", LATIN, input="x", expect=2).stderr
    assert fresh.ctl("secret", "get", OTHER_LATIN, expect=2).stdout == ""
    for name in b"ren\xe9", b"ren\\ud800", b"ren\\udc00", b"ren\xed\xa0\x80":
        with connect(fresh.runtime / "biod.sock") as connection:
            connection.sendall(b'{"method":"org.biod.GetSecret","parameters":{"name":"%s"}}\0' % name)
            reply = connection.recv(4096)
        assert not reply or "error" in json.loads(reply[:-1]), name
    assert fresh.ctl("secret", "get", REPAIRED).stdout == "mine"


def test_two_forms_of_one_letter_are_two_secrets(fresh):
    for name in COMPOSED, DECOMPOSED:
        fresh.ctl("secret", "set", name, "--policy", "open", input=name)
    assert [fresh.ctl("secret", "get", name).stdout for name in (COMPOSED, DECOMPOSED)] == [
        COMPOSED,
        DECOMPOSED,
    ]


def test_two_forms_of_one_letter_are_two_users(make_daemon):
    """With no accounts, they have no uids to tell them apart."""
    daemon = make_daemon("device_storage").start()
    daemon.enroll(COMPOSED, finger="one")
    daemon.enroll(DECOMPOSED, finger="two")
    waiting = pam.Login(daemon, pam.alone(daemon, "mode=finger"), user=COMPOSED).expect("info", "finger")
    [request] = daemon.ask("ListRequests", user=COMPOSED)["parameters"]["requests"]
    assert outcome(daemon.ask("Deny", user=DECOMPOSED, id=request["id"])) == "NotFound"
    daemon.reader.touch("one")
    assert waiting.result() == pam.SUCCESS
    daemon.ctl("forget", DECOMPOSED)
    assert [row["user"] for row in daemon.json("chip", "list")] == [COMPOSED]


def test_on_the_bus_another_form_of_ones_name_is_another_user(desktop, make_daemon, accounts):
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll(DECOMPOSED)
    desktop.polkit.allow(VERIFY)
    with named_error("PermissionDenied", SET_USERNAME):
        desktop.client(COMPOSED).call("ListEnrolledFingers", DECOMPOSED)


def test_a_locker_keeps_its_name_when_an_upgrade_replaces_its_file(biod):
    program = shutil.copy(sandbox.BIN / "biodctl", biod.folder / "hyprlock")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    biod.set_passcode()
    running = subprocess.Popen(
        [program, "verify", "--with", "passcode", "--user", "alice"], env=biod.client_environment, **pipes
    )
    os.unlink(program)
    running.communicate(b"271828\n")
    assert "pin, hyprlock (pid" in biod.json("audit")[-1]["detail"]
