"""A lock screen's finger works for as long as the screen is locked, and no longer."""

import pytest
from support import pam
from support.waiting import eventually


@pytest.fixture
def desktop(make_desktop):
    return make_desktop(logind=True)


@pytest.fixture
def logind(desktop):
    return desktop.logind


@pytest.fixture
def fresh(desktop, make_daemon):
    return desktop.attach(make_daemon("device")).start()


@pytest.fixture
def session(logind, biod):
    session = logind.add_session("alice")
    logind.put_callers_in(session)
    logind.update(session, LockedHint=True)
    return session


def lock(biod, service="kde-fingerprint"):
    return pam.Login(biod, pam.alone(biod), service, by="alice")


def unlocks(biod, login):
    biod.reader.touch("one")
    return login.result() == pam.SUCCESS


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_through_a_restart_of_the_daemon(biod, session, ending):
    login = lock(biod).expect("info", "finger")
    getattr(biod, ending)()
    biod.start()
    assert unlocks(biod, login.expect("info", "finger"))


def test_a_restart_gives_no_more_tries(biod, session):
    login = lock(biod)
    for restart in True, False, False:
        login.expect("info", "finger")
        biod.reader.touch("stranger")
        login.expect("error")
        if restart:
            login.expect("info", "finger")
            biod.restart()
    assert login.result() == pam.MAXTRIES


def test_a_terminals_prompt_outlasts_a_restart_too(logind, biod):
    logind.add_session("alice")
    login = pam.Login(biod, pam.alone(biod), by="alice").expect("prompt")
    eventually(biod.reader.is_open)
    biod.restart()
    assert unlocks(biod, login)


def test_through_sleep(logind, biod, session):
    login = lock(biod).expect("info", "finger")
    logind.suspend()
    logind.resume()
    assert unlocks(biod, login.expect("info", "finger"))


def test_from_under_a_shut_lid(logind, biod, session):
    logind.open_lid_after_one_look()
    assert unlocks(biod, lock(biod).expect("info", "finger"))


def test_a_prompt_from_under_a_shut_lid_takes_a_finger_once_it_is_open(logind, biod, session):
    logind.set_lid(True)
    login = lock(biod, "cosmic-greeter").expect("prompt", "Password: ")
    logind.set_lid(False)
    assert unlocks(biod, login.type(" ").expect("info", "finger"))


@pytest.mark.parametrize("service", ["kde", "cosmic-greeter"])
def test_these_are_lock_screens(biod, session, service):
    assert unlocks(biod, lock(biod, service).expect("prompt").type("").expect("info", "finger"))


def test_it_lets_go_when_the_password_has_unlocked(logind, biod, session):
    login = lock(biod).expect("info", "finger")
    logind.update(session, LockedHint=False)
    assert login.result() == pam.AUTHINFO_UNAVAIL
    biod.reader.wait_until_closed()


def test_even_if_the_daemon_was_away_at_the_time(logind, biod, session):
    login = lock(biod).expect("info", "finger")
    biod.stop()
    logind.update(session, LockedHint=False)
    biod.start()
    assert (login.result(), len(login.lines)) == (pam.AUTHINFO_UNAVAIL, 1)


@pytest.mark.parametrize("is_in_session", [True, False])
def test_it_leaves_the_reader_to_the_user_who_has_been_switched_to(logind, biod, session, is_in_session):
    """gdm's worker is root's."""
    logind.update(session, LockedHint=False)
    biod.enroll("bob", finger="two")
    logind.update(session, LockedHint=True)
    logind.put_callers_in(session if is_in_session else None)
    login = pam.Login(biod, pam.alone(biod), "gdm-fingerprint").expect("info", "finger")
    logind.update(session, Active=False)
    eventually(lambda: not biod.reader.is_open(), "the lock screen to let go")
    bobs = logind.add_session("bob")
    logind.put_callers_in(bobs)
    biod.ctl("verify", "--with", "finger", by="bob", touches=["two"])
    logind.put_callers_in(session if is_in_session else None)
    logind.update(bobs, Active=False)
    logind.update(session, Active=True)
    while "your right index" not in login.next()[1]:
        pass
    assert unlocks(biod, login)


def test_it_waits_for_a_reader_that_was_missing_at_the_lock(logind, biod, session):
    reader = biod.environment.pop("FP_VIRTUAL_DEVICE")
    biod.restart()
    login = lock(biod)

    def look_ups():
        return [words for _, words in logind.mock("GetMethodCalls", "s", "GetSessionByPID")]

    # One finds its session, and by the next the daemon has told the module that the screen is locked.
    eventually(lambda: look_ups().count([login.process.pid]) > 1, "the daemon to take the request")
    biod.status()
    biod.environment["FP_VIRTUAL_DEVICE"] = reader
    biod.restart()
    assert unlocks(biod, login.expect("info", "finger"))
