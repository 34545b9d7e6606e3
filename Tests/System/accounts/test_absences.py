"""Sessions through an outage, and under a locked screen."""

import os
import pwd
from datetime import datetime, timedelta

import pytest
from support.account import account, register, session_of, whoami
from support.browser import Visitor
from support.passkeys import Script
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device, backend
from support.waiting import eventually

pytestmark = pytest.mark.usefixtures("home")


def restore(server, session, refused=None):
    form = {"refreshToken": session["refreshToken"], "activeMeanwhile": True}
    return server.call("POST", "session/refresh", form, refused=refused)


def wait_until_all_have_ended(server):
    eventually(lambda: not server.sql("SELECT 1 FROM session WHERE ended = 0"), "the upkeep", interval=0.1)


@pytest.mark.usefixtures("timed")
def test_an_outage_longer_than_the_idle_limit_does_not_sign_out_an_active_user(biod, plain, clock):
    register(biod, plain)
    plain.stop()
    for _ in range(3):
        clock.move(200)
        assert whoami(biod)["offline"]
    wait_until_all_have_ended(plain.start())
    assert not whoami(biod)["offline"] and "session_restored" in plain.events()
    plain.stop()
    clock.move(200)
    whoami(biod)
    clock.move(300)
    plain.start()
    assert "expired for security" in account(biod, "whoami", expect=1).stderr


def test_a_session_is_listed_and_can_be_revoked_for_as_long_as_it_could_be_restored(server, clock):
    stolen, own, left = server.register(), server.sign_in(), server.sign_in()
    assert Visitor(server).post("/sign-in", email=EMAIL, password=PASSWORD).status_code == 303
    clock.move(400)
    wait_until_all_have_ended(server)

    def idle(session):
        listed = server.call("GET", "sessions", session=session)
        assert ["restorableUntil" not in entry for entry in listed] == [entry["current"] for entry in listed]
        return {entry["id"]: entry for entry in listed if not entry["current"]}

    own = restore(server, own)
    stolen_id, left_id = (session["accessToken"][:36] for session in (stolen, left))
    assert set(idle(own)) == {stolen_id, left_id}
    used, until = (datetime.fromisoformat(idle(own)[left_id][key]) for key in ("lastUsed", "restorableUntil"))
    assert until - used == timedelta(hours=1)
    assert Script(server, own).get("/account").text.count("its app can restore it until") == 2
    server.call("DELETE", f"sessions/{stolen_id}", session=own)
    restore(server, stolen, refused="sign-in-required")
    assert set(idle(own)) == {left_id} and "session_revoked" in server.events()
    clock.move(3300)
    assert not idle(restore(server, own))


def test_the_command_says_which_sessions_are_idle(biod, plain, clock):
    name = plain.register()["accessToken"][:36]
    clock.move(400)
    account(biod, "login", "--server", plain.url, "--email", EMAIL, typing=[PASSWORD])
    own, idle = account(biod, "session", "list").stdout.splitlines()
    assert own.endswith("(this one)") and idle.startswith(name) and "its app can restore it until 2" in idle


def test_only_a_session_that_merely_went_unheard_is_restored_and_only_for_an_hour(server, clock):
    good, late, left, on_device = (server.register(), *(server.sign_in() for _ in range(3)))
    device = Device(server, on_device)
    clock.move(3500)
    wait_until_all_have_ended(server)
    server.refresh(good, refused="session-expired")
    server.call("DELETE", "session?reason=idle", session=left)
    restore(server, left, refused="session-expired")
    good = restore(server, good)
    Device(server, good, refused="recent-sign-in-required")
    server.call("DELETE", f"devices/{device.id}", session=good)
    restore(server, on_device, refused="session-expired")
    clock.move(101)
    restore(server, late, refused="session-expired")

    clock.move(300)
    wait_until_all_have_ended(server)
    server.call("PUT", "account/password", {"current": PASSWORD, "password": NEW_PASSWORD}, server.sign_in())
    restore(server, good, refused="session-expired")


def test_the_operator_can_forbid_restoring(plain, clock):
    plain.configure("offline-seconds = 0").reload()
    session = plain.register()
    clock.move(301)
    restore(plain, session, refused="session-expired")


@pytest.fixture
def lock(biod, make_desktop, clock, request):
    """Locks or unlocks alice's screen, and waits until the daemon knows."""
    desktop = make_desktop(logind=True)
    seat = desktop.logind.add_session("alice")
    biod.stop()
    biod.environment |= clock.environment
    desktop.attach(biod).start()
    request.getfixturevalue("timed")

    def turn(is_locked):
        desktop.logind.update(seat, LockedHint=is_locked)

        def is_known():
            os.seteuid(pwd.getpwnam("alice").pw_uid)
            try:
                said = biod.ask("GetScreenLock")["parameters"]
            finally:
                os.seteuid(0)
            return ("lockedAt" in said and "unlockedAt" not in said) == is_locked

        eventually(is_known, "the daemon to hear of it")

    return turn


def test_a_lock_starts_the_five_minutes_whatever_the_app_and_its_backend_do(lock, biod, plain, clock):
    register(biod, plain)
    clock.move(100)
    lock(True)
    clock.move(130)
    token = session_of(biod)
    clock.move(130)
    assert whoami(biod) and plain.check(token)
    clock.move(41)
    plain.check(token, refused="token-expired")
    lock(False)
    assert "expired for security" in account(biod, "whoami", expect=1).stderr
    assert [name for name in plain.events() if "screen" in name] == ["screen_locked"]


@pytest.mark.parametrize("is_app_running", [True, False])
def test_unlocking_within_the_five_minutes_keeps_the_session(lock, biod, plain, clock, is_app_running):
    register(biod, plain)
    clock.move(200)
    lock(True)
    if is_app_running:
        whoami(biod)
    clock.move(250)
    lock(False)
    clock.move(200)
    token = session_of(biod)
    clock.move(200)
    plain.check(token)
    assert [name for name in plain.events() if "screen" in name] == ["screen_locked", "screen_unlocked"]


def test_a_lock_does_not_revive_an_idle_session_nor_end_one_that_began_under_it(lock, biod, plain, clock):
    register(biod, plain)
    clock.move(301)
    lock(True)
    account(biod, "whoami", expect=1)
    account(biod, "login", typing=[PASSWORD])
    for _ in range(2):
        clock.move(200)
        whoami(biod)


def test_bad_reports_name_their_field_and_change_nothing(plain):
    session, before = plain.register(), plain.events()
    for path, form, name in [
        ("session/screen", {"locked": "yes", "secondsAgo": 0}, "locked"),
        ("session/screen", {"locked": True}, "secondsAgo"),
        ("session/screen", {"locked": True, "secondsAgo": -1}, "secondsAgo"),
        (
            "session/refresh",
            {"refreshToken": session["refreshToken"], "activeMeanwhile": 1},
            "activeMeanwhile",
        ),
        ("account/obstacle", {"obstacle": "rain"}, "obstacle"),
    ]:
        assert name in plain.call("POST", path, form, session, refused="invalid-request")["detail"]
    form = {"locked": True, "secondsAgo": 0}
    plain.call("POST", "session/screen", form, backend(session), refused="not-allowed")
    assert plain.events() == before
