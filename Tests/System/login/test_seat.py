"""Fingers are for the person at the machine, as logind tells it; and lock screens come first."""

import pytest
from support import pam
from support.desktop import LOCK_SCREEN, MATCH, configure, finger_login, named_error
from support.waiting import eventually


@pytest.fixture
def desktop(make_desktop):
    return make_desktop(logind=True)


@pytest.fixture
def logind(desktop):
    return desktop.logind


@pytest.fixture
def fresh(desktop, make_daemon):
    return configure(desktop.attach(make_daemon("device")), LOCK_SCREEN + "login-services = kiosk").start()


def gets_only_the_password(daemon, **options):
    logins = [pam.Login(daemon, pam.alone(daemon, f"mode={m}"), **options) for m in ("finger", "passcode")]
    return [(login.result(), login.lines) for login in logins] == [(pam.AUTHINFO_UNAVAIL, [])] * 2


def test_a_session_has_the_finger_only_while_it_is_active(logind, biod):
    biod.set_passcode()
    session = logind.add_session("alice")
    logind.put_callers_in(session)
    assert finger_login(biod, by="alice") == pam.SUCCESS
    logind.update(session, Active=False)
    assert gets_only_the_password(biod, by="alice")
    logind.update(session, Active=True)
    biod.ctl("verify", "--with", "finger", by="alice", touches=["one"])


def test_a_remote_session_gets_the_password_even_while_its_user_is_seated(logind, biod):
    biod.set_passcode()
    logind.add_session("alice")
    logind.put_callers_in(logind.add_session("alice", remote=True))
    assert gets_only_the_password(biod, by="alice")
    assert gets_only_the_password(biod, service="login")
    refused = biod.ctl("enroll", "left-thumb", by="alice", input="correct horse\n", expect=1)
    assert "at the machine" in refused.stderr
    assert (
        biod.json("verify", "--with", "password", by="alice", input="correct horse\n")["method"] == "password"
    )


def test_a_sessionless_process_has_the_finger_if_its_user_is_seated(logind, biod):
    bobs = logind.add_session("bob")
    alices = logind.add_session("alice", active=False)
    assert gets_only_the_password(biod, by="alice")
    logind.update(bobs, Active=False)
    logind.update(alices, Active=True)
    assert finger_login(biod, by="alice") == pam.SUCCESS


def test_login_services_need_no_session_but_must_be_roots(biod):
    for service in "login", "gdm-fingerprint", "kiosk":
        assert finger_login(biod, service=service) == pam.SUCCESS
    assert gets_only_the_password(biod, service="cron")
    assert gets_only_the_password(biod, service="login", by="alice")


def test_when_logind_dies_callers_get_the_password_until_it_is_back(desktop, logind, biod):
    logind.add_session("alice")
    assert finger_login(biod, by="alice") == pam.SUCCESS
    logind.stop()
    assert gets_only_the_password(biod, by="alice")
    assert gets_only_the_password(biod, service="login")
    desktop.start_logind().add_session("alice")
    assert finger_login(biod, by="alice") == pam.SUCCESS
    assert eventually(desktop.logind.inhibitors) == [("sleep", "biod", "delay")]


def test_a_frozen_logind_costs_only_the_finger(logind, biod):
    logind.add_session("alice")
    logind.freeze()
    login = pam.Login(biod, pam.above_unix(biod, "mode=finger"), by="root")
    assert login.expect("prompt", "Password").type("correct horse").result() == pam.SUCCESS


def test_while_the_seat_is_locked_only_the_lock_screen_is_served(desktop, logind, biod):
    session = logind.add_session("alice")
    sudo = pam.Login(biod, pam.alone(biod, "mode=finger"), by="alice").expect("info", "finger")
    logind.update(session, LockedHint=True)
    assert sudo.expect("info", "locked").result() == pam.AUTHINFO_UNAVAIL
    assert pam.Login(biod, pam.alone(biod, "mode=finger"), by="alice").result() == pam.AUTHINFO_UNAVAIL
    biod.reader.wait_until_closed()
    assert desktop.lock_screen().verify(biod.reader, "one") == "verify-match"
    logind.update(session, LockedHint=False)
    assert finger_login(biod, by="alice") == pam.SUCCESS


def test_a_client_that_lost_its_claim_never_hears_the_next_ones_match(desktop, biod):
    biod.enroll("bob", finger="two")
    first = desktop.claim("alice")
    first.listen()
    locker = desktop.lock_screen("bob")
    locker.heard()
    assert locker.verify(biod.reader, "two") == "verify-match"
    assert first.heard() == [("VerifyStatus", "verify-unknown-error", True)]
    with named_error("AlreadyInUse"):
        first.call("Release")
    assert locker.verify(biod.reader, "two") == "verify-match"


def test_a_lock_screen_ends_an_enrolment_and_the_old_print_stays(desktop, biod):
    settings = desktop.claim()
    settings.call("EnrollStart", "right-index-finger")
    biod.reader.touch("two")
    assert settings.next() == ("EnrollStatus", "enroll-stage-passed", False)
    assert finger_login(biod, service="gdm-fingerprint") == pam.SUCCESS
    assert settings.next() == ("EnrollStatus", "enroll-unknown-error", True)


def test_a_quick_second_lock_is_handed_the_reader(desktop, biod):
    """The first locker has had its match and not yet released; the second is on no list."""
    first = desktop.claim()
    first.listen()
    biod.reader.touch("one")
    assert first.next() == MATCH
    second = desktop.claim()
    second.listen()
    with named_error("AlreadyInUse"):
        first.call("Release")
    biod.reader.touch("one")
    assert second.next() == MATCH
    assert first.heard() == []


def test_a_second_lock_need_not_wait_for_a_first_that_was_unlocked_by_password(desktop, biod):
    desktop.lock_screen().listen()
    assert desktop.lock_screen().verify(biod.reader, "one") == "verify-match"


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_lock_screen_on_the_bus_goes_on_after_a_restart_of_the_daemon(desktop, biod, ending):
    locker = desktop.lock_screen()
    locker.listen()
    getattr(biod, ending)()
    biod.start()
    assert locker.next()[0] == "VerifyFingerSelected"
    biod.reader.touch("one")
    assert locker.next() == MATCH
    locker.call("VerifyStop")
    locker.call("Release")
    assert list(biod.runtime.glob("lock-screen*")) == []
