"""Wrong fingers, passcodes and passwords: how they are counted, and what ends a lockout."""

import json

import pytest
from support import pam, sandbox
from support.clock import WallClock
from support.daemon import finish
from support.waiting import eventually


def miss(daemon, times):
    for _ in range(times):
        login = pam.Login(daemon, pam.alone(daemon, "mode=finger tries=1")).expect("info")
        daemon.reader.touch("stranger")
        assert login.result() == pam.MAXTRIES


def guess_passcode(daemon, passcode="999000", expect=1):
    return daemon.ctl("verify", "--with", "passcode", by="alice", input=passcode + "\n", expect=expect).stderr


def test_five_wrong_fingers_lock_every_service_across_kills(biod):
    miss(biod, 4)
    biod.kill()
    assert biod.start().status()["lockedOut"] is False
    biod.ctl("verify", "--with", "finger", by="alice", touches=["stranger"], expect=1)
    biod.kill()
    assert biod.start().status()["lockedOut"] is True
    assert pam.Login(biod, pam.alone(biod, "mode=finger")).expect("error", "locked").result() == pam.MAXTRIES
    assert pam.Login(biod, pam.alone(biod)).expect("error", "locked").result() == pam.MAXTRIES
    assert "locked" in biod.ctl("sign", "--audience", "a", "n", by="alice", touches=["one"], expect=1).stderr


def test_a_wrong_finger_is_told_only_once_it_has_been_flushed(biod):
    with biod.injecting("fsync,fdatasync:error=EIO"):
        result = biod.ctl("verify", "--with", "finger", by="alice", touches=["stranger"] * 3, expect=3)
    assert "Not recognised" not in result.stderr


def test_bad_scans_cancels_and_timeouts_are_not_wrong_fingers(biod):
    miss(biod, 4)
    login = pam.Login(biod, pam.alone(biod, "mode=finger timeout=2"))
    for _ in range(6):
        login.expect("info", "finger")
        biod.reader.send("RETRY 0")
        login.expect("info", "unclear")
    assert login.result() == pam.AUTHINFO_UNAVAIL
    pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info").process.kill()
    biod.ctl("verify", by="alice", touches=["one"])


@pytest.mark.parametrize("secret", ["271828", "correct horse"])
def test_the_passcode_or_password_ends_a_lockout(biod, secret):
    biod.set_passcode()
    biod.lock_out()
    biod.ctl("unlock", by="alice", input="999000\n", expect=1)
    assert biod.status()["lockedOut"] is True
    biod.ctl("unlock", by="alice", input=secret + "\n")
    biod.ctl("verify", by="alice", touches=["one"])
    assert biod.events("--type", "unlocked") == ["unlocked"]


def test_a_password_login_ends_a_lockout_and_a_wrong_one_does_not(biod):
    biod.lock_out()
    stack = f"auth optional pam_unix.so nodelay\nauth optional {pam.module(biod, 'mode=unlock')}\n"
    pam.Login(biod, stack).expect("prompt").type("wrong").result()
    eventually(lambda: "invalid_password" in biod.events())
    assert biod.status()["lockedOut"] is True
    login = pam.Login(biod, pam.above_unix(biod)).expect("error", "locked").expect("prompt", "Password")
    assert login.type("correct horse").result() == pam.SUCCESS
    eventually(lambda: not biod.status()["lockedOut"])


def test_a_request_that_waited_learns_nothing_once_the_user_is_locked_out(biod):
    miss(biod, 4)
    first = pam.Login(biod, pam.alone(biod, "timeout=3")).expect("prompt").expect("info", "paused")
    second = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info", "finger")
    biod.reader.touch("stranger")
    assert second.result() == pam.MAXTRIES
    first.type("")
    while "Swipe" not in first.next()[1]:
        pass
    biod.reader.touch("one")
    first.expect("error", "locked")
    assert "login_succeeded" not in biod.events()


def test_five_wrong_passcodes_wait_and_ten_disable_it_until_the_password(biod):
    biod.set_passcode()
    assert [guess_passcode(biod) for _ in range(4)] == ["biodctl: Incorrect passcode\n"] * 4
    assert "Wait 15 min" in guess_passcode(biod)
    assert "Wait 15 min" in guess_passcode(biod, "271828")
    biod.ctl("verify", by="alice", touches=["one"])
    clock = WallClock(biod.folder)
    clock.move(16 * 60)
    biod.environment |= clock.environment
    biod.restart()
    assert "disabled" in [guess_passcode(biod) for _ in range(5)][-1]
    assert "disabled" in guess_passcode(biod, "271828")
    biod.ctl("unlock", by="alice", input="correct horse\n")
    guess_passcode(biod, "271828", expect=0)


def test_wrong_passwords_are_checked_ever_more_slowly(biod):
    from datetime import datetime

    for guess in [biod.begin("unlock", by="alice", input="wrong\n") for _ in range(3)]:
        finish(guess)
    events = json.loads(biod.ctl("audit", "--type", "invalid_password", "--json").stdout)
    first, _, third = [datetime.fromisoformat(event["time"]).timestamp() for event in events]
    assert third - first > 2


@pytest.mark.parametrize(
    "stack, status",
    [
        ("auth sufficient pam_rootok.so\naccount required pam_permit.so\n", 3),
        ("auth required pam_unix.so\naccount required pam_deny.so\n", 1),
    ],
    ids=["never asks", "account refused"],
)
def test_a_password_counts_only_if_checked_and_the_account_is_usable(biod, password_service, stack, status):
    password_service.write_text(stack)
    biod.ctl("verify", "--with", "password", by="alice", input="correct horse\n", expect=status)


def test_a_password_check_takes_no_passcode_even_through_our_own_module(biod, password_service):
    biod.set_passcode()
    password_service.write_text(pam.above_unix(biod, "mode=either") + "\naccount required pam_unix.so\n")
    biod.ctl("verify", "--with", "password", by="alice", input="271828\n", expect=1)
    biod.ctl("verify", "--with", "password", by="alice", input="correct horse\n")


def test_an_account_locked_by_passwd_gets_no_finger_or_passcode(biod):
    biod.set_passcode()
    sandbox.run("passwd", "--quiet", "--lock", "alice")
    try:
        login = pam.Login(biod, pam.alone(biod))
        assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])
        assert "account is locked" in guess_passcode(biod, "271828")
    finally:
        sandbox.run("passwd", "--quiet", "--unlock", "alice")
