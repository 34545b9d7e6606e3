"""One touch approves one request."""

import shutil
import subprocess

from support import pam, sandbox
from support.reader import connect
from support.waiting import eventually


def begin_login(daemon, service="some-service", arguments=""):
    return pam.Login(daemon, pam.alone(daemon, f"mode=finger {arguments}"), service)


def test_one_touch_approves_one_request_and_the_next_is_told_who_asks(biod):
    """F7"""
    first = begin_login(biod).expect("info", "finger")
    second = begin_login(biod).expect("info", f"in use by pam-host (pid {first.process.pid})")
    biod.reader.touch("one")
    assert first.result() == pam.SUCCESS
    second.expect("info", "finger")
    assert biod.events("--type", "login_succeeded") == ["login_succeeded"]
    biod.reader.touch("one")
    assert second.result() == pam.SUCCESS


def test_a_finger_left_on_the_reader_does_not_approve_the_next_request(biod):
    """F7"""
    first = begin_login(biod).expect("info", "finger")
    second = begin_login(biod, arguments="tries=1").expect("info", "in use")
    # The driver reports these back to back, as a reader does for a finger that stays. Closing and
    # opening each swallow one.
    for command in ["SET_KEEP_ALIVE 1", "SLEEP 500"] + ["SCAN one"] * 6:
        biod.reader.send(command)
    assert first.result() == pam.SUCCESS
    second.expect("info", "finger")
    biod.reader.touch("stranger")
    assert second.result() == pam.MAXTRIES


def test_a_request_that_waits_can_use_its_password_at_once(biod):
    """F8"""
    begin_login(biod).expect("info", "finger")
    second = pam.Login(biod, pam.above_unix(biod))
    assert {second.next()[0], second.next()[0]} == {"prompt", "info"}
    assert second.type("correct horse").result() == pam.SUCCESS


def test_a_hung_client_loses_the_reader_at_its_deadline(biod):
    """F8"""
    with connect(biod.runtime / "pam.sock") as hung:
        question = b"\3\0\2" + bytes(9) + b"alice\0some-service\0"  # Three tries, for two seconds.
        hung.sendall(bytes([2, 0, len(question)]) + question)
        eventually(biod.reader.is_open)
        second = begin_login(biod)
        while "finger" not in second.next()[1]:
            pass
        biod.reader.touch("one")
        assert second.result() == pam.SUCCESS


def test_a_host_that_is_killed_lets_go_and_takes_its_prompt_with_it(biod):
    login = pam.Login(biod, pam.alone(biod, "timeout=600")).expect("prompt")
    eventually(biod.reader.is_open)
    login.process.kill()
    assert login.process.stdout.read() == ""  # The end comes only when the prompt's process has gone too.
    biod.reader.wait_until_closed()


def test_a_lock_screen_takes_the_reader_and_gives_it_back(biod):
    background = begin_login(biod).expect("info", "finger")
    locker = begin_login(biod, "gdm-fingerprint").expect("info", "finger")
    background.expect("info", "in use")
    biod.reader.touch("one")
    assert locker.result() == pam.SUCCESS
    background.expect("info", "finger")
    biod.reader.touch("one")
    assert background.result() == pam.SUCCESS


def test_taking_a_lock_screens_name_gets_a_program_no_secret_unseen(biod):
    """F7"""
    biod.ctl("secret", "set", "mail", by="alice", input="hunter2")
    locker = begin_login(biod, "gdm-fingerprint").expect("info", "finger")
    command = [*sandbox.as_user("alice"), shutil.copy(sandbox.BIN / "biodctl", biod.folder / "hyprlock")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    impostor = subprocess.Popen(
        [*command, "secret", "get", "mail"], env=biod.client_environment, text=True, **pipes
    )
    assert "in use" in impostor.stderr.readline()
    biod.reader.touch("one")
    assert locker.result() == pam.SUCCESS
    assert "hyprlock" in biod.ctl("deny", by="alice").stdout
    assert impostor.communicate()[0] == ""


def test_a_lock_screen_that_was_switched_away_from_gives_up_the_reader(make_daemon, make_desktop):
    desktop = make_desktop(logind=True)
    alices, bobs = desktop.logind.add_session("alice"), desktop.logind.add_session("bob", active=False)
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll("alice")
    daemon.enroll("bob", finger="two")
    locker = pam.Login(daemon, pam.alone(daemon), "kde-fingerprint", by="alice").expect("info", "finger")
    desktop.logind.update(alices, Active=False)
    desktop.logind.update(bobs, Active=True)
    locker.expect("info", "in use")
    daemon.ctl("verify", by="bob", touches=["two"])
    assert "invalid_finger" not in daemon.events()
    desktop.logind.update(bobs, Active=False)
    desktop.logind.update(alices, Active=True)
    while "finger" not in locker.next()[1]:
        pass
    daemon.reader.touch("one")
    assert locker.result() == pam.SUCCESS
