"""PAM services that biod does not know, under its own module's name and under fprintd's."""

import shutil

import pytest
from support import pam
from support.desktop import configure
from support.waiting import eventually

LOCKERS = "slock vlock physlock phosh gnome-flashback gnome-screensaver ukui-screensaver-qt xfce4-screensaver"
GREETERS = "xdm wdm lxdm slim emptty plasmalogin"


def as_fprintd(daemon, service, arguments="", **options):
    if not (module := daemon.folder / "pam_fprintd.so").exists():
        shutil.copy(daemon.programs / "pam_biod.so", module)
    return pam.Login(
        daemon, f"auth required {module} runtime={daemon.runtime} {arguments}\n", service, **options
    )


def test_a_service_that_nobody_has_named_gets_only_the_password_and_doctor_says_so(biod):
    biod.set_passcode()
    for typed, result in ("271828", pam.AUTH_ERR), ("", pam.AUTH_ERR), ("correct horse", pam.SUCCESS):
        vnc = pam.Login(biod, pam.above_unix(biod), "tigervnc", by="alice")
        assert (vnc.expect("prompt").type(typed).result(), vnc.lines) == (result, [("prompt", "Password: ")])
    assert not {"login_succeeded", "invalid_passcode", "request_abandoned"} & set(biod.events())
    for user, is_told in ("alice", True), ("bob", False), (None, True):
        said = biod.begin("doctor", by=user).communicate()[0]
        assert ("tigervnc asked" in said and "lock-screens = tigervnc" in said) == is_told


@pytest.mark.parametrize("line", ["lock-screens = mine", "login-services = Mine", None])
def test_a_line_in_biod_conf_or_a_mode_names_a_service(make_daemon, line):
    daemon = configure(make_daemon("device"), line or "").start()
    daemon.enroll()
    login = pam.Login(daemon, pam.alone(daemon, "" if line else "mode=prompt"), "mine")
    login.expect("prompt", "Enter for the finger").type("").expect("info", "finger")
    daemon.reader.touch("one")
    assert login.result() == pam.SUCCESS


def test_debians_lockers_and_greeters_are_known_under_either_name(biod):
    for service in f"{LOCKERS} {GREETERS}".split():
        for login in pam.Login(biod, pam.alone(biod), service), as_fprintd(biod, service):
            assert login.expect("prompt", "Enter for the finger").type("no").result() == pam.AUTHINFO_UNAVAIL


@pytest.mark.parametrize("service", ["fprint", "omarchy-lock-fingerprint", "my-shell"])
def test_under_fprintds_name_a_stack_listens_at_once_with_its_options_and_results(biod, service):
    biod.set_passcode()
    login = as_fprintd(biod, service, "max-tries=4 debug=on timeout=-5")
    for finger in ["stranger"] * 3 + ["one"]:
        login.expect("info", "finger")
        biod.reader.touch(finger)
        if finger != "one":
            login.expect("error")
    assert login.result() == pam.SUCCESS
    login = as_fprintd(biod, service, "timeout=1").expect("info", "finger").expect("info", "timed out")
    assert login.result() == pam.AUTHINFO_UNAVAIL
    login = as_fprintd(biod, service, "max-tries=1").expect("info", "finger")
    biod.reader.touch("stranger")
    assert login.result() == pam.MAXTRIES
    assert as_fprintd(biod, service, user="bob").result() == pam.AUTHINFO_UNAVAIL
    biod.lock_out()
    assert as_fprintd(biod, service).result() == pam.MAXTRIES


def test_such_a_stack_is_served_at_a_locked_seat_unless_a_known_lock_screen_asks(make_desktop, make_daemon):
    desktop = make_desktop(logind=True)
    session = desktop.logind.add_session("alice")
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    desktop.logind.update(session, LockedHint=True)
    for service in "fprint", "my-shell":
        login = as_fprintd(daemon, service, by="alice").expect("info", "finger")
        daemon.reader.touch("one")
        assert login.result() == pam.SUCCESS
    unknown = as_fprintd(daemon, "my-shell", by="alice").expect("info", "finger")
    known = as_fprintd(daemon, "kde-fingerprint", by="alice").expect("info", "finger")
    assert unknown.result() == as_fprintd(daemon, "my-shell", by="alice").result() == pam.AUTHINFO_UNAVAIL
    daemon.reader.touch("one")
    assert known.result() == pam.SUCCESS


def test_a_host_that_starts_its_stack_again_and_again_writes_nothing(biod):
    biod.lock_out()
    for service in "fprint", "my-shell":
        assert as_fprintd(biod, service).result() == pam.MAXTRIES
    eventually(lambda: not biod.reader.is_open())
    before = biod.events(), biod.log.read_text()
    for service in ["fprint", "my-shell"] * 20:
        assert as_fprintd(biod, service).result() == pam.MAXTRIES
        assert not biod.reader.is_open()
    assert (biod.events(), biod.log.read_text()) == before
