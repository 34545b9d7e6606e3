"""A driver that crashes, hangs or fails costs one request at most, and a lock screen not even that."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import pam, sandbox
from support.clock import speed_up
from support.daemon import finish
from support.desktop import LOCK_SCREEN, MATCH, configure, finger_login
from support.waiting import eventually, has_ended

GARBLED = 5


@pytest.fixture
def start(desktop, make_daemon):
    """Starts a daemon on the bus, with alice's finger "one" enrolled, and then runs its clock faster."""

    def start(kind="device", speed=1):
        daemon = configure(desktop.attach(make_daemon(kind)), LOCK_SCREEN).start()
        daemon.enroll()
        if speed != 1:
            daemon.stop()
            speed_up(daemon, speed).start()
        return daemon

    return start


def begin_login(daemon, service="sudo"):
    return pam.Login(daemon, pam.alone(daemon, "mode=finger timeout=600"), service)


def signal_and_await_end(process, number, to=None):
    """Sends the signal to that process, or `to` another, and returns once the process has ended."""
    os.kill(to or process, number)
    assert has_ended(process), "the drivers' process is still there"


def crash(daemon):
    daemon.drivers_may_crash = True
    signal_and_await_end(daemon.drivers(), signal.SIGABRT)


def fail_scan(daemon):
    """Returns once the daemon has reset the reader, or has given it up."""

    def listeners():
        rows = [line.split() for line in open("/proc/net/unix")]
        return {row[6] for row in rows if row[3] == "00010000" and row[-1] == str(daemon.reader.path)}

    before = eventually(listeners, "the reader to open")
    daemon.reader.send(f"ERROR {GARBLED}")
    eventually(lambda: listeners() != before, "the reader to close")


def test_the_drivers_have_a_process_of_their_own_without_the_store_or_the_sockets(biod):
    login = begin_login(biod).expect("info", "finger")
    files = [os.readlink(path) for path in Path(f"/proc/{biod.drivers()}/fd").iterdir()]
    daemons = {os.readlink(path) for path in Path(f"/proc/{biod.process.pid}/fd").iterdir()}
    assert not [name for name in files if str(biod.state) in name or "socket:" in name and name in daemons]
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS


def test_the_daemon_loads_no_library_of_the_drivers(biod):
    assert finger_login(biod) == pam.SUCCESS
    ours, theirs = (Path(f"/proc/{pid}/maps").read_text() for pid in (biod.process.pid, biod.drivers()))
    for library in "libfprint", "libusb", "libgusb", "libpixman":
        assert library in theirs and library not in ours


def test_drivers_of_another_user_are_ended_by_hanging_up_and_then_started_again(make_daemon, folder):
    daemon, path = make_daemon("device"), folder / "drivers.sock"
    folder.chmod(0o777)
    variables = [f"--setenv={name}={value}" for name, value in daemon.environment.items()]
    as_bob = [*sandbox.as_user("bob"), daemon.programs / "biod-drivers"]
    command = ["systemd-socket-activate", "--accept", "--inetd", f"--listen={path}", *variables, *as_bob]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as systemd:

        def drivers():
            return [
                int(pid)
                for pid in Path(f"/proc/{systemd.pid}/task/{systemd.pid}/children").read_text().split()
            ]

        try:
            eventually(path.exists, "the drivers' socket")
            daemon.arguments += ["--drivers", path]
            daemon.start().enroll()
            [first] = drivers()
            login = begin_login(daemon).expect("info", "finger")
            daemon.reader.send("SET_CANCELLATION_ENABLED 0")
            login.process.kill()
            assert has_ended(first) and daemon.children() == {}
            assert finger_login(daemon) == pam.SUCCESS
            last = drivers()[-1]
            daemon.kill()
            assert has_ended(last)
        finally:
            systemd.terminate()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGTERM])
def test_even_frozen_drivers_end_with_the_daemon(biod, fate):
    drivers = biod.drivers()
    os.kill(drivers, signal.SIGSTOP)
    signal_and_await_end(drivers, fate, to=biod.process.pid)
    biod.kill()


def test_a_signal_to_the_whole_service_leaves_the_drivers_to_the_daemon(biod):
    drivers = biod.drivers()
    for number in signal.SIGTERM, signal.SIGINT:
        os.kill(drivers, number)
    assert (finger_login(biod), biod.drivers()) == (pam.SUCCESS, drivers)


def test_a_login_and_the_next_go_on_after_a_crash(biod):
    first = begin_login(biod).expect("info", "finger")
    crash(biod)
    biod.reader.touch("one")
    assert first.result() == pam.SUCCESS
    second = begin_login(biod).expect("info", "finger")
    biod.reader.touch("one")
    assert second.result() == pam.SUCCESS
    assert "driver crashed" in biod.log.read_text()


def test_crash_after_crash_costs_one_login_its_finger_and_counts_no_miss(biod):
    login = pam.Login(biod, pam.above_unix(biod, "mode=finger timeout=600")).expect("info", "finger")
    for _ in range(3):
        # Once both have answered, the drivers have started. An earlier crash would be a failure to start.
        biod.reader.send("SET_SCAN_TYPE swipe")
        biod.status()
        crash(biod)
    assert login.expect("prompt", "Password").type("correct horse").result() == pam.SUCCESS
    assert finger_login(biod) == pam.SUCCESS and "invalid_finger" not in biod.events()


def test_a_lock_screen_keeps_its_path_its_claim_and_its_verification(desktop, start):
    daemon, locker = start(), desktop.lock_screen()
    locker.listen()
    crash(daemon)
    assert locker.manager("GetDevices") == [locker.path]
    daemon.reader.touch("one")
    assert locker.next() == MATCH


def test_a_crash_ends_an_enrolment_and_leaves_the_old_print(biod):
    enrolment = biod.begin("enroll", "right-index", "--user", "alice")
    assert "your right index" in enrolment.stderr.readline()
    biod.reader.touch("two")
    crash(biod)
    assert "driver crashed" in finish(enrolment).stderr
    assert finger_login(biod) == pam.SUCCESS


def test_a_finger_left_on_the_reader_is_not_forgotten_in_a_crash(make_daemon):
    daemon = speed_up(make_daemon("device"), 0.5).start()
    daemon.enroll()
    login = begin_login(daemon).expect("info", "finger")
    daemon.reader.send("SET_SCAN_TYPE press")
    daemon.reader.touch("one")
    assert login.result() == pam.SUCCESS
    daemon.reader.wait_until_closed()
    crash(daemon)
    login = pam.Login(daemon, pam.alone(daemon, "mode=finger tries=1"))
    daemon.reader.touch("one")
    while "your right index" not in login.next()[1]:
        pass
    daemon.reader.touch("stranger")
    assert login.result() == pam.MAXTRIES


def test_drivers_that_fail_at_every_start_are_tried_ever_more_slowly_and_named(make_daemon):
    daemon = speed_up(make_daemon(), 0.1).start()
    for _ in range(2):
        crash(daemon)
    [problem] = eventually(lambda: daemon.status()["problems"], "the problem to be named")
    assert "drivers keep failing" in problem and daemon.children() == {}
    daemon.set_passcode()
    daemon.ctl("verify", "--with", "passcode", by="alice", input="271828\n")


def test_a_lock_screen_waits_for_drivers_that_come_back_late(desktop, start):
    daemon, locker = start(), desktop.lock_screen()
    locker.listen()
    while not daemon.status()["problems"]:
        crash(daemon)
    daemon.reader.touch("one")
    assert (locker.next(), daemon.status()["problems"]) == (MATCH, [])


def test_a_forgotten_cancel_does_not_keep_a_lock_screen_from_the_reader(desktop, start):
    daemon = start(speed=4)
    login = begin_login(daemon).expect("info", "finger")
    daemon.reader.send("SET_CANCELLATION_ENABLED 0")
    locker = desktop.lock_screen()
    assert locker.verify(daemon.reader, "one") == "verify-match"
    assert login.result() == pam.AUTHINFO_UNAVAIL
    assert "virtual_device stopped answering" in daemon.log.read_text()


@pytest.mark.parametrize("is_scanning", [False, True], ids=["open", "scan"])
def test_a_frozen_driver_costs_the_one_request(start, is_scanning):
    daemon = start(speed=20)
    if not is_scanning:
        os.kill(daemon.drivers(), signal.SIGSTOP)
    login = begin_login(daemon)
    if is_scanning:
        login.expect("info", "finger")
        os.kill(daemon.drivers(), signal.SIGSTOP)
    assert login.result() == pam.AUTHINFO_UNAVAIL
    assert finger_login(daemon) == pam.SUCCESS


def test_a_scan_that_goes_on_after_its_answer_is_ended_for_the_next_try(desktop, start):
    daemon, client = start(speed=20), desktop.claim()
    for command in "SLEEP 2000", "SCAN stranger", "SLEEP 6000000":
        daemon.reader.send(command)
    login = begin_login(daemon).expect("info", "finger").expect("error").expect("info", "finger")
    daemon.reader.touch("one")
    assert login.result() == pam.SUCCESS and client.heard() == []


def test_a_lock_screen_on_the_bus_outlasts_five_reader_errors_and_hears_of_the_sixth(desktop, start):
    daemon, locker = start(speed=10), desktop.lock_screen()
    locker.listen()
    for _ in range(2):
        fail_scan(daemon)
    daemon.reader.touch("one")
    assert locker.next() == MATCH
    locker.call("VerifyStop")
    locker.listen()
    for _ in range(5):
        fail_scan(daemon)
    assert locker.heard() == []
    daemon.reader.send(f"ERROR {GARBLED}")
    assert locker.next() == ("VerifyStatus", "verify-disconnected", True)


def test_a_lock_screen_on_pam_hears_nothing_of_a_reader_error(biod):
    login = pam.Login(biod, pam.alone(biod), "kde-fingerprint").expect("info", "finger")
    fail_scan(biod)
    biod.reader.touch("one")
    assert (login.result(), len(login.lines)) == (pam.SUCCESS, 1)


def test_a_lock_screens_claim_outlasts_a_reader_that_will_not_open(desktop, start):
    daemon, client = start(), desktop.claim()
    daemon.reader.send("SET_KEEP_ALIVE 1")
    client.call("Release")
    daemon.reader.send(f"ERROR {GARBLED}")
    assert desktop.lock_screen().verify(daemon.reader, "one") == "verify-match"


@pytest.mark.parametrize("touch, prints", [("one", []), ("two", ["right-index-finger"])])
def test_a_chip_loses_the_old_print_first_only_if_it_is_that_very_finger(desktop, start, touch, prints):
    daemon, client = start("device_storage"), desktop.claim()
    client.call("EnrollStart", "right-index-finger")
    daemon.reader.touch(touch)
    assert client.next()[1] == "enroll-stage-passed"
    client.call("EnrollStop")
    client.heard()
    assert daemon.status()["fingers"] == prints == [entry["finger"] for entry in daemon.json("chip", "list")]


def test_a_desktop_enrols_a_finger_again_on_a_chip_that_refuses_duplicates(desktop, start):
    daemon, client = start("device_storage"), desktop.claim()
    assert client.enroll(daemon.reader, "right-index-finger", "one")[-1] == "enroll-completed"
    assert client.enroll(daemon.reader, "left-thumb", "one") == ["enroll-duplicate"]
    assert [entry["finger"] for entry in daemon.json("chip", "list")] == ["right-index-finger"]
    assert finger_login(daemon) == pam.SUCCESS
