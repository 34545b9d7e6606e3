"""Debian's own fprintd commands and PAM module, unmodified; and biodctl under those commands' names."""

import subprocess

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.desktop import finger_login

LISTING = "Fingerprints for user alice on Virtual device for debugging (swipe):\n - #0: right-index-finger\n"


@pytest.fixture
def fresh(desktop, make_daemon):
    return desktop.attach(make_daemon("device")).start()


@pytest.fixture(params=["debian", "alias"])
def command(request, desktop, fresh, folder):
    """Runs fprintd-NAME to its end, as Debian builds it or as a link to biodctl. Returns its output."""

    def run(name, *words, touches=(), expect=0):
        program = folder / f"fprintd-{name}"
        if not program.exists():
            debians = sandbox.UNPACKED / "usr/bin" / program.name
            program.symlink_to(debians if request.param == "debian" else sandbox.BIN / "biodctl")
        # The reader is closed after the last answer has gone, and would drop a touch sent meanwhile.
        fresh.reader.wait_until_closed()
        process = subprocess.Popen(
            [program, *words],
            env=fresh.client_environment | desktop.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        # An alias confirms an enrolment, which takes one more touch.
        for finger in [*touches, *touches[:1] * (name == "enroll" and request.param == "alias")]:
            fresh.reader.touch(finger)
        result = finish(process)
        assert result.returncode == expect, result
        return result.stdout

    return run


@pytest.fixture
def debian_login(desktop, biod):
    def begin(user="alice"):
        module = next(sandbox.UNPACKED.rglob("pam_fprintd.so"))
        on_the_bus = ["env", f"DBUS_SYSTEM_BUS_ADDRESS={desktop.address}"]
        # It leaves its bus connection open in the host, which is no fault of biod's.
        forgiving = ["sh", "-c", '"$@" | grep --line-buffered -v ^leak', "sh"]
        return pam.Login(biod, f"auth required {module}\n", user=user, wrapper=forgiving + on_the_bus)

    return begin


def test_fprintd_enroll_adds_a_finger_for_every_service(command, fresh):
    output = command("enroll", "-f", "left-thumb", "alice", touches=["two"] * 5)
    assert output.endswith("Enroll result: enroll-completed\n")
    assert fresh.status()["fingers"] == ["left-thumb"]
    assert finger_login(fresh, touch="two") == pam.SUCCESS


def test_fprintd_verify_tells_a_match_from_a_miss(command, biod):
    assert command("verify", "alice", touches=["one"]).endswith("Verify result: verify-match (done)\n")
    missed = command("verify", "alice", touches=["two"], expect=1)
    assert missed.endswith("Verify result: verify-no-match (done)\n")
    command("verify", "bob", expect=1)


def test_fprintd_list_shows_each_users_fingers(command, biod):
    output = command("list", "alice", "bob")
    assert output.startswith("found 1 devices\n") and LISTING in output
    assert output.endswith("User bob has no fingers enrolled for Virtual device for debugging.\n")


def test_fprintd_delete_takes_one_finger_or_all_of_one_users(command, biod):
    biod.enroll("alice", "left-thumb", "two")
    biod.enroll("bob", "left-thumb", "three")
    command("delete", "alice", "-f", "left-thumb")
    assert biod.status()["fingers"] == ["right-index-finger"]
    assert "Fingerprints of user alice deleted" in command("delete", "alice")
    assert "No fingerprints to delete" in command("delete", "alice")
    assert (biod.status()["fingers"], biod.status("bob")["fingers"]) == ([], ["left-thumb"])


def test_fprintd_delete_with_no_user_deletes_nothing(command, biod):
    biod.enroll("root", finger="two")
    assert "deleted" not in command("delete", expect=1)
    assert biod.status("root")["fingers"] == ["right-index-finger"]


def test_pam_fprintd_logs_in_after_a_miss_and_again_without_having_released(debian_login, biod):
    for _ in range(2):
        login = debian_login().expect("info", "right index finger")
        biod.reader.touch("two")
        login.expect("error", "Failed to match").expect("info", "right index finger")
        biod.reader.touch("one")
        assert login.result() == pam.SUCCESS
    assert biod.events()[2:] == ["invalid_finger", "login_succeeded"] * 2


def test_pam_fprintd_steps_aside_for_the_unenrolled_and_the_locked_out(debian_login, biod):
    biod.lock_out()
    for user, result in ("bob", pam.AUTHINFO_UNAVAIL), ("alice", pam.AUTH_ERR):
        login = debian_login(user)
        assert (login.result(), login.lines) == (result, [])
