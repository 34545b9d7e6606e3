"""The module's modes, in a bare host. Each `result()` also checks that nothing was left in the host."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from support import pam, sandbox
from support.waiting import eventually


def test_the_password_works_from_the_first_moment(biod):
    login = pam.Login(biod, pam.above_unix(biod)).expect("prompt", "[sudo] Finger or password for alice")
    assert login.type("correct horse").result() == pam.SUCCESS
    assert len(login.lines) == 1
    biod.reader.wait_until_closed()


def test_a_finger_answers_the_same_prompt(biod):
    login = pam.Login(biod, pam.above_unix(biod)).expect("prompt")
    biod.reader.touch("stranger")
    login.expect("error", "Not recognised")
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS


@pytest.mark.parametrize("service", ["sudo", "gdm-password"])
@pytest.mark.parametrize(
    "answer, result",
    [
        ("271828", pam.SUCCESS),
        ("correct horse", pam.SUCCESS),
        ("999000", pam.AUTH_ERR),
        ("x" * 600, pam.AUTH_ERR),
    ],
)
def test_so_does_the_passcode_and_anything_else_goes_to_the_next_module(biod, service, answer, result):
    biod.set_passcode()
    login = pam.Login(biod, pam.above_unix(biod), service).expect("prompt", "asscode or password")
    assert (login.type(answer).result(), len(login.lines)) == (result, 1)


def test_a_six_digit_password_works_beside_a_passcode(biod):
    biod.set_passcode()
    sandbox.run("chpasswd", "-c", "SHA512", input="alice:999000", text=True)
    try:
        assert pam.Login(biod, pam.above_unix(biod)).expect("prompt").type("999000").result() == pam.SUCCESS
    finally:
        sandbox.run("chpasswd", "-c", "SHA512", input="alice:correct horse", text=True)


def test_an_empty_answer_goes_on_waiting_for_the_finger(biod):
    login = pam.Login(biod, pam.alone(biod, "mode=either"), "swaylock").expect("prompt").type("")
    children = f"/proc/{login.process.pid}/task/{login.process.pid}/children"
    eventually(lambda: open(children).read() == "", "the prompt to be answered")
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS


@pytest.mark.parametrize("service", ["sudo", "kde"])
def test_after_a_prompt_with_no_answer_the_next_module_does_not_ask(biod, service):
    login = pam.Login(biod, pam.above_unix(biod), service).expect("prompt")
    login.process.stdin.close()
    assert login.next() == ("result", pam.AUTH_ERR)
    login.process.wait()


def test_if_the_prompts_process_dies_the_next_module_asks(biod):
    login = pam.Login(biod, pam.above_unix(biod)).expect("prompt", "Finger")
    host = login.process.pid
    os.kill(int(Path(f"/proc/{host}/task/{host}/children").read_text()), signal.SIGKILL)
    assert login.expect("prompt", "Password").type("correct horse").result() == pam.SUCCESS


def test_the_prompt_outlives_the_fingers_tries(biod):
    login = pam.Login(biod, pam.above_unix(biod, "tries=1")).expect("prompt")
    biod.reader.touch("stranger")
    assert login.expect("error", "failed").type("correct horse").result() == pam.SUCCESS


def test_a_host_with_threads_is_not_forked(biod):
    biod.set_passcode()
    login = pam.Login(biod, pam.alone(biod, "tries=1"), options=["--thread"])
    login.expect("prompt", "Enter for the finger").type("").expect("info", "finger")
    biod.reader.touch("stranger")
    login.expect("error").expect("prompt", "Passcode")
    assert open(f"/proc/{login.process.pid}/task/{login.process.pid}/children").read() == ""
    assert login.type("271828").result() == pam.SUCCESS


def test_finger_mode_cues_each_of_three_tries_and_never_prompts(biod):
    login = pam.Login(biod, pam.alone(biod), "gdm-fingerprint")
    for _ in range(3):
        login.expect("info", "finger")
        biod.reader.touch("stranger")
        login.expect("error")
    assert login.result() == pam.MAXTRIES


@pytest.mark.parametrize("service", ["i3lock", "sddm", "kde", "cosmic-greeter", "slock"])
@pytest.mark.parametrize("answer", ["271828", "correct horse"])
def test_by_default_a_typed_answer_comes_first_and_never_meets_the_reader(biod, service, answer):
    biod.set_passcode()
    login = pam.Login(biod, pam.above_unix(biod), service).expect("prompt", "Passcode or password, or ")
    assert (login.type(answer).result(), len(login.lines)) == (pam.SUCCESS, 1)
    assert "request_abandoned" not in biod.events()


@pytest.mark.parametrize("service, nothing", [("i3lock", ""), ("kde", ""), ("cosmic-greeter", " ")])
def test_and_an_empty_one_goes_on_to_the_finger(biod, service, nothing):
    login = pam.Login(biod, pam.alone(biod), service).expect("prompt").type(nothing).expect("info", "finger")
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS


def test_after_the_fingers_tries_the_password_is_asked_for(biod):
    login = (
        pam.Login(biod, pam.above_unix(biod, "tries=1"), "lightdm").expect("prompt").type("").expect("info")
    )
    biod.reader.touch("stranger")
    assert login.expect("error").expect("prompt", "Password").type("correct horse").result() == pam.SUCCESS


def test_beside_kde_fingerprint_kde_leaves_the_reader_alone(biod):
    beside = Path("/etc/pam.d/kde-fingerprint")
    beside.touch()
    try:
        login = pam.Login(biod, pam.alone(biod), "kde")
        assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])
    finally:
        beside.unlink()


@pytest.mark.parametrize(
    "service, arguments, seconds",
    [
        ("sudo", "", 0),
        ("kde-fingerprint", "", 0),
        ("some-service", "mode=finger", 30),
        ("some-service", "mode=finger timeout=-1", 65535),
        *[(service, "timeout=3600", 3600) for service in ("sudo", "kde-fingerprint", "some-service")],
        ("some-service", "", 10),
    ],
)
def test_a_finger_has_a_time_limit_only_if_one_is_set_or_the_password_waits(
    make_daemon, service, arguments, seconds
):
    """The test plays the daemon, and reads the limit out of the question."""
    daemon = make_daemon()
    daemon.runtime.mkdir()
    with socket.create_server(str(daemon.runtime / "pam.sock"), family=socket.AF_UNIX) as listener:
        login = pam.Login(daemon, pam.alone(daemon, arguments), service).type("")
        while True:
            with listener.accept()[0] as module:
                question = module.recv(4096)
                if question[0] != 1:
                    break
                module.send(b"\x45\0\1\1")  # A finger is on offer.
    assert int.from_bytes(question[4:6]) == seconds
    assert login.result() == pam.AUTHINFO_UNAVAIL


def test_a_prompt_says_when_the_reader_has_stopped(biod):
    login = pam.Login(biod, pam.above_unix(biod)).expect("prompt", "Finger")
    biod.reader.send("UNPLUG")
    assert login.expect("info", "stopped listening").type("correct horse").result() == pam.SUCCESS


def test_and_so_does_the_wait_after_enter(biod):
    login = pam.Login(biod, pam.above_unix(biod, "timeout=2"), "lightdm").expect("prompt").type("")
    login.expect("info", "finger").expect("info", "stopped listening").expect("prompt", "Password")
    assert login.type("correct horse").result() == pam.SUCCESS


def miss_until_locked_out(biod, service):
    """Returns the kinds of message that the host was sent, in the first login and in the next."""
    kinds = []
    for _ in range(2):
        login = pam.Login(biod, pam.alone(biod, "tries=9"), service)
        with contextlib.suppress(BrokenPipeError):  # A host that never asks may have ended already.
            login.type("")
        while not biod.status()["lockedOut"]:
            with contextlib.suppress(ConnectionError):
                biod.reader.touch_now("stranger")
        assert login.result() == pam.MAXTRIES
        kinds.append({kind for kind, _ in login.lines} - {"prompt"})
    return kinds


@pytest.mark.parametrize(
    "service, kinds",
    [
        ("lightdm", [{"info", "error"}, {"error"}]),
        ("sddm", [{"info"}, {"info"}]),
        ("xscreensaver", [set(), set()]),
        ("gdm-fingerprint", [{"info", "error"}, set()]),
    ],
)
def test_a_host_is_sent_only_the_messages_that_it_can_show(biod, service, kinds):
    assert miss_until_locked_out(biod, service) == kinds


@pytest.mark.parametrize(
    "arguments, prompt, result",
    [("", "Finger or", pam.AUTHINFO_UNAVAIL), ("mode=either", "passcode", pam.SUCCESS)],
)
def test_under_fprintds_name_it_takes_a_passcode_only_if_a_mode_is_given(biod, arguments, prompt, result):
    biod.set_passcode()
    alias = shutil.copy(biod.programs / "pam_biod.so", biod.folder / "pam_fprintd.so")
    stack = (
        f"password optional {pam.module(biod)}\nauth required {alias} runtime={biod.runtime} {arguments}\n"
    )
    login = pam.Login(biod, stack)
    assert login.expect("prompt", prompt).type("271828").result() == result


@pytest.mark.parametrize("mode", ["either", "finger", "prompt", "passcode"])
@pytest.mark.parametrize("user", ["bob", "no such user", "\x1b[31m"])
def test_a_user_with_nothing_enrolled_is_passed_on_in_silence(biod, mode, user):
    login = pam.Login(biod, pam.alone(biod, f"mode={mode}"), user=user)
    assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])


def test_passcode_mode_is_silent_without_a_passcode(biod):
    login = pam.Login(biod, pam.alone(biod), "hyprlock")
    assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])


@pytest.mark.parametrize("host", ["192.0.2.1", "localhost"])
def test_a_remote_user_gets_the_password_at_once(biod, host):
    biod.set_passcode()
    login = pam.Login(biod, pam.above_unix(biod, "mode=either"), "sshd", options=["--rhost", host])
    assert login.expect("prompt", "Password").type("271828").result() == pam.AUTH_ERR


def test_an_unprivileged_locker_serves_its_own_user_only(biod):
    login = pam.Login(biod, pam.alone(biod), "kde-fingerprint", by="alice").expect("info")
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS
    assert pam.Login(biod, pam.alone(biod), "kde-fingerprint", by="bob").result() == pam.AUTHINFO_UNAVAIL


@pytest.mark.parametrize("service, arguments", [("biod", "mode=finger"), ("sudo", "mode=unlock")])
def test_the_module_has_no_say_in_these(biod, service, arguments):
    stack = f"auth [ignore=ignore default=die] {pam.module(biod, arguments)}\nauth required pam_permit.so\n"
    login = pam.Login(biod, stack, service)
    assert (login.result(), login.lines) == (pam.SUCCESS, [])


def test_wrong_arguments_cost_nobody_a_login(biod):
    login = pam.Login(biod, pam.above_unix(biod, "mode=any tries=0 timeout=99999999999999999999 = x"))
    assert login.expect("prompt").type("correct horse").result() == pam.SUCCESS


def test_the_module_needs_one_socket_and_nothing_else(biod):
    bare = """
        mount -t tmpfs -o ro none /dev
        mount -o remount,bind,ro /run
        exec setpriv --no-new-privs env -i "$@"
    """
    wrapper = ["unshare", "--mount", "--net", "sh", "-ec", bare, "sh"]
    login = pam.Login(biod, pam.alone(biod), "polkit-1", wrapper=wrapper).expect("prompt")
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS


def test_the_module_exports_only_pams_symbols_and_needs_no_swift_runtime():
    def lines(*command):
        return subprocess.check_output([*command, sandbox.BIN / "pam_biod.so"], text=True).splitlines()

    exported = [line.split()[-1] for line in lines("nm", "--dynamic", "--defined-only", "--extern-only")]
    assert exported == ["pam_sm_authenticate", "pam_sm_chauthtok", "pam_sm_setcred"]
    assert [line for line in lines("ldd") if "swift" in line] == []


def test_a_finger_that_was_accepted_counts_though_an_answer_came_at_the_same_moment(make_daemon):
    """The test plays the daemon, since the real one says no yes to a host that is stopped."""
    daemon = make_daemon()
    daemon.runtime.mkdir()
    with socket.create_server(str(daemon.runtime / "pam.sock"), family=socket.AF_UNIX) as listener:
        login = pam.Login(daemon, pam.alone(daemon))
        with listener.accept()[0] as waiting:
            waiting.recv(4096)
            waiting.send(b"\x45\0\1\1")  # A finger is on offer.
            login.expect("prompt")
            host = login.process.pid
            prompt = Path("/proc", Path(f"/proc/{host}/task/{host}/children").read_text().strip(), "fd")
            before = len(list(prompt.iterdir()))
            pam.stop(login.process)
            waiting.send(b"\x46\0\0")  # It was verified.
        login.type("half a passw")
        eventually(lambda: len(list(prompt.iterdir())) < before, "the answer to be handed over")
        login.process.send_signal(signal.SIGCONT)
        assert login.result() == pam.SUCCESS


@pytest.mark.parametrize("mode", ["either", "finger"])
def test_a_host_whose_clock_is_the_alarm_signal_keeps_the_finger(biod, mode):
    login = pam.Login(biod, pam.alone(biod, f"mode={mode}"), options=["--tick"])
    assert "inger" in login.next()[1]
    for _ in range(3):
        login.process.send_signal(signal.SIGALRM)
        eventually(
            lambda: "ShdPnd:\t0000000000000000" in Path(f"/proc/{login.process.pid}/status").read_text()
        )
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS


@pytest.mark.parametrize("service", ["sudo", "login"])
def test_ctrl_c_ends_a_stack_with_no_second_prompt_and_no_host_that_is_not_setuid(biod, service):
    blocking = ["env", "--block-signal=INT"]
    login = pam.Login(biod, pam.above_unix(biod, "mode=finger"), service, wrapper=blocking).expect(
        "info", "finger"
    )
    login.process.send_signal(signal.SIGINT)
    assert (login.result(), len(login.lines)) == (pam.AUTH_ERR, 1)
