"""A touch approves the one request that the person is looking at."""

import shutil
import subprocess

import pytest
from support import pam, sandbox, ssh
from support.clock import speed_up
from support.daemon import finish
from support.desktop import MATCH
from support.reader import connect
from support.waiting import eventually


@pytest.fixture
def desktop(make_desktop):
    return make_desktop(logind=True)


@pytest.fixture
def seated(desktop, make_daemon):
    """A daemon with logind, where alice has the active session."""
    desktop.session = desktop.logind.add_session("alice")
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    return daemon


def begin_login(daemon, service="some-service", arguments=""):
    return pam.Login(daemon, pam.alone(daemon, f"mode=finger {arguments}"), service)


def begin_sudo(daemon, arguments="", service="sudo", **options):
    """Returns once it listens."""
    login = pam.Login(daemon, pam.above_unix(daemon, arguments), service, **options).expect(
        "prompt", "Finger"
    )
    wait_until(daemon, login, "touch", options.get("user", "alice"))
    return login


def wait_until(daemon, asker, state, user="alice"):
    """Returns the request of a login or process, once its state is touch, soon, inLine or paused."""
    pid = getattr(asker, "process", asker).pid

    def find():
        found = [r for r in daemon.requests(user) if r["pid"] == pid and "reader" in r]
        return next((r for r in found if r["reader"].get("wait", r["reader"]["event"]) == state), None)

    return eventually(find, f"the request to be {state}")


def expect_pause(login, cause):
    """A newcomer's prompt and its pause come in either order."""
    while "paused" not in (said := login.next()[1]):
        pass
    assert cause in said and said.endswith("Press Enter to listen again."), said


def resume_and_touch(daemon, login):
    daemon.reader.wait_until_closed()
    assert "login_succeeded" not in daemon.events()
    login.type("")
    while "Swipe" not in login.next()[1]:
        pass
    daemon.reader.touch("one")
    assert login.result() == pam.SUCCESS


def test_a_forgotten_sudo_pauses_after_half_a_minute(make_daemon):
    daemon = make_daemon("device").start()
    daemon.enroll()
    daemon.stop()
    sudo = pam.Login(speed_up(daemon, 20).start(), pam.above_unix(daemon))
    expect_pause(sudo, "has waited")
    daemon.reader.wait_until_closed()
    assert sudo.type("correct horse").result() == pam.SUCCESS


def test_the_administrators_timeout_pauses_too_and_a_restart_does_not_end_that(biod):
    sudo = pam.Login(biod, pam.above_unix(biod, "timeout=3"))
    expect_pause(sudo, "has waited")
    biod.restart()
    expect_pause(sudo, "paused before")
    resume_and_touch(biod, sudo)


@pytest.mark.parametrize("absence", ["Lock", "LockedHint", "sleep", "switch", "swaylock"])
def test_a_sudo_pauses_when_the_person_leaves_and_enter_listens_again(desktop, seated, absence):
    logind, sudo = desktop.logind, begin_sudo(seated, by="alice")
    if absence == "Lock":
        logind.request_lock(desktop.session)
    elif absence == "sleep":
        logind.suspend()
        logind.resume()
    elif absence == "swaylock":
        locker = pam.Login(seated, pam.above_unix(seated), "swaylock", by="alice").expect("prompt")
        assert locker.type("correct horse").result() == pam.SUCCESS
    else:
        flag, usual = ("Active", True) if absence == "switch" else ("LockedHint", False)
        logind.update(desktop.session, **{flag: not usual})
        logind.update(desktop.session, **{flag: usual})
    expect_pause(sudo, "")
    seated.status()  # By this answer, the daemon has heard all that logind said.
    resume_and_touch(seated, sudo)


def test_alices_su_does_not_run_at_bobs_touch_even_if_it_is_picked(desktop, seated):
    seated.enroll("bob", finger="two")
    su = begin_sudo(seated, service="su", user="bob", wrapper=["setpriv", "--ruid", "alice"])
    desktop.logind.end_session(desktop.session)
    expect_pause(su, "locked or left")
    desktop.logind.add_session("bob")
    seated.ctl("verify", by="bob", touches=["two"])
    seated.reader.wait_until_closed()
    su.type("")
    while su.next() != ("prompt", "Password: "):
        pass
    assert seated.events().count("login_succeeded") == 1 and not seated.reader.is_open()


def test_locking_a_session_in_the_background_pauses_nothing(desktop, seated):
    bobs = desktop.logind.add_session("bob", active=False)
    sudo = begin_sudo(seated, by="alice")
    desktop.logind.request_lock(bobs)
    seated.status()
    seated.reader.touch("one")
    assert (sudo.result(), len(sudo.lines)) == (pam.SUCCESS, 1)


def test_with_two_prompts_neither_listens_and_neither_inherits_the_reader(biod):
    first = begin_sudo(biod)
    second = pam.Login(biod, pam.above_unix(biod))
    expect_pause(first, f"pam-host (pid {second.process.pid}) is asking too")
    expect_pause(second, f"pam-host (pid {first.process.pid}) is asking too")
    biod.reader.wait_until_closed()
    first.type("")
    for _ in range(3):
        wait_until(biod, first, "touch")
        biod.reader.touch_until(lambda before=len(biod.events()): len(biod.events()) > before, "stranger")  # noqa: B008
    assert first.type("correct horse").result() == pam.SUCCESS
    wait_until(biod, second, "paused")
    resume_and_touch(biod, second)
    assert ("prompt", "[sudo] Password for alice, or Enter for the finger: ") in second.lines


def test_a_request_pauses_again_if_its_approval_is_broken_off(biod):
    ssh.make_key(biod)
    signing = ssh.try_key(biod)
    wait_until(biod, signing, "touch")
    sudo = pam.Login(biod, pam.above_unix(biod))
    approval = biod.begin("approve", str(wait_until(biod, signing, "paused")["id"]), by="alice")
    while "Swipe" not in (said := approval.stderr.readline()):
        assert said and "paused" not in said
    approval.kill()
    wait_until(biod, signing, "paused")
    biod.reader.wait_until_closed()
    for process in signing, approval, sudo.process:
        process.kill()
        process.communicate()


def test_a_background_ssh_gets_no_touch_beside_polkits_dialog(biod):
    ssh.make_key(biod)
    polkit = begin_sudo(biod, service="polkit-1")
    signing = ssh.try_key(biod)
    number = str(wait_until(biod, signing, "paused")["id"])
    wait_until(biod, polkit, "paused")
    biod.reader.wait_until_closed()
    assert biod.ctl("approve", number, by="alice", touches=["one"]).stdout == "Approved.\n"
    assert finish(signing).returncode == 0
    assert polkit.type("correct horse").result() == pam.SUCCESS
    assert [kind for kind, _ in polkit.lines] == ["prompt"]


def test_polkits_dialog_takes_over_from_a_sudo_once_it_has_been_on_show(biod):
    sudo = begin_sudo(biod)
    polkit = begin_sudo(biod, service="polkit-1")
    expect_pause(sudo, "is asking too")
    biod.reader.touch("one")
    assert polkit.result() == pam.SUCCESS
    wait_until(biod, sudo, "paused")


def test_a_touch_just_as_a_newcomer_comes_approves_nothing(biod):
    sudo = begin_sudo(biod)
    stack = begin_login(biod).expect("info", "in a moment")
    biod.reader.touch_until(lambda: stack.process.poll() is not None)
    assert stack.expect("info", "meant for another request").result() == pam.AUTHINFO_UNAVAIL
    wait_until(biod, sudo, "paused")
    assert not {"login_succeeded", "invalid_finger"} & set(biod.events())


def test_a_client_on_the_bus_gives_up_the_finger_to_a_newcomer(desktop, seated):
    client = desktop.claim()
    client.listen()
    sudo = pam.Login(seated, pam.above_unix(seated), by="alice")
    assert client.next() == ("VerifyStatus", "verify-unknown-error", True)
    expect_pause(sudo, "is asking too")
    client.call("VerifyStop")
    client.listen()
    seated.reader.touch("one")
    assert client.next() == MATCH


def test_biodctls_prompt_is_picked_by_enter_and_by_a_wrong_answer(biod):
    biod.set_passcode()
    for typed in "", "314159":
        sudo = begin_sudo(biod)
        terminal = biod.on_terminal("biodctl verify")
        terminal.expect("Press Enter to listen again.*Passcode or password, or Enter for the finger: ")
        terminal.sendline(typed)
        terminal.expect("Swipe your")
        biod.reader.touch("one")
        terminal.expect("Verified alice by finger")
        assert sudo.type("correct horse").result() == pam.SUCCESS


def test_in_the_dialog_a_finger_left_on_the_reader_does_not_approve_the_next_request(biod):
    ssh.make_key(biod)
    first = ssh.try_key(biod)
    wait_until(biod, first, "touch")
    second = ssh.try_key(biod)
    wait_until(biod, second, "inLine")
    # The driver reports these back to back, as a reader does for a finger that stays. Closing and
    # opening each swallow one.
    for command in ["SET_KEEP_ALIVE 1", "SLEEP 500"] + ["SCAN one"] * 6:
        biod.reader.send(command)
    assert finish(first).returncode == 0
    wait_until(biod, second, "touch")
    assert biod.events().count("ssh_signed") == 1
    biod.reader.touch("one")
    assert finish(second).returncode == 0


def test_an_enrolment_keeps_the_reader_and_a_sudo_waits_paused(biod):
    enrolment = biod.begin("enroll", "left-thumb", "--user", "alice")
    assert "Swipe" in enrolment.stderr.readline()
    sudo = pam.Login(biod, pam.above_unix(biod))
    expect_pause(sudo, "being enrolled")
    biod.ask("Pick", user="alice", id=wait_until(biod, sudo, "paused")["id"])
    expect_pause(sudo, "being enrolled")
    enrolment.kill()
    enrolment.wait()
    resume_and_touch(biod, sudo)


def test_a_request_that_waits_can_use_its_password_at_once(biod):
    begin_login(biod).expect("info", "finger")
    second = pam.Login(biod, pam.above_unix(biod))
    assert {second.next()[0], second.next()[0]} == {"prompt", "info"}
    assert second.type("correct horse").result() == pam.SUCCESS


def test_a_hung_client_loses_the_reader_at_its_deadline(biod):
    with connect(biod.runtime / "pam.sock") as hung:
        question = b"\3\0\2" + bytes(9) + b"alice\0some-service\0"  # Three tries, for two seconds.
        hung.sendall(bytes([2, 0, len(question)]) + question)
        eventually(biod.reader.is_open)
        biod.reader.wait_until_closed()
        second = begin_login(biod).expect("info", "finger")
        biod.reader.touch("one")
        assert second.result() == pam.SUCCESS


def test_a_host_that_is_killed_lets_go_and_takes_its_prompt_with_it(biod):
    login = pam.Login(biod, pam.alone(biod, "timeout=600")).expect("prompt")
    eventually(biod.reader.is_open)
    login.process.kill()
    assert login.process.stdout.read() == ""  # The end comes only when the prompt's process has gone too.
    biod.reader.wait_until_closed()


def test_a_lock_screen_takes_the_reader_and_nobody_gets_it_back(biod):
    background = begin_login(biod).expect("info", "finger")
    locker = begin_login(biod, "gdm-fingerprint").expect("info", "finger")
    assert background.expect("info", "a lock screen has asked").result() == pam.AUTHINFO_UNAVAIL
    biod.reader.touch("one")
    assert locker.result() == pam.SUCCESS


def test_taking_a_lock_screens_name_gets_a_program_no_secret_unseen(biod):
    biod.ctl("secret", "set", "mail", by="alice", input="hunter2")
    locker = begin_login(biod, "gdm-fingerprint").expect("info", "finger")
    command = [*sandbox.as_user("alice"), shutil.copy(sandbox.BIN / "biodctl", biod.folder / "hyprlock")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    impostor = subprocess.Popen(
        [*command, "secret", "get", "mail"], env=biod.client_environment, text=True, **pipes
    )
    assert "paused" in impostor.stderr.readline()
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
