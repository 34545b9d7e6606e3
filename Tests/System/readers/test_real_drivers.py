"""libfprint's drivers for the common match-on-chip readers, on mocked chips."""

import pytest
from support import pam
from support.chips import CHIPS
from support.clock import speed_up
from support.daemon import Daemon
from support.desktop import LOCK_SCREEN, MATCH, configure, finger_login
from support.mocked_reader import MockedReader
from support.waiting import eventually, has_ended


def on(*drivers):
    return pytest.mark.parametrize("daemon", drivers, indirect=True)


@pytest.fixture
def daemon(request, desktop, folder):
    """A running daemon on that driver, with an empty chip."""
    if not MockedReader.is_supported(request.param):
        pytest.skip(f"needs a libfprint with {request.param}; see docs/readers.md")
    daemon = configure(desktop.attach(Daemon(folder, [MockedReader(request.param)])), LOCK_SCREEN)
    try:
        yield daemon.start()
        daemon.stop()
    finally:
        daemon.reader.close()


def enrol(desktop, daemon, finger="one", name="right-index-finger"):
    """As a desktop's settings do. Returns the result."""
    client, done = desktop.claim(), False
    daemon.reader.set(resting=finger)
    client.call("EnrollStart", name)
    while not done:
        _, result, done = client.next()
    daemon.reader.set(resting=None)
    client.call("EnrollStop")
    client.call("Release")
    return result


def stop_and_speed_up(daemon):
    daemon.stop()
    preloaded = daemon.environment["LD_PRELOAD"]
    speed_up(daemon, 20).environment["LD_PRELOAD"] += f" {preloaded}"
    return daemon


def cued(login):
    while "on the fingerprint reader" not in login.next()[1]:
        pass
    return login


def log_in(daemon, *touches):
    login = pam.Login(daemon, pam.alone(daemon, "mode=finger"))
    for finger in touches:
        cued(login)
        daemon.reader.touch(finger)
    return login.result()


@on(*CHIPS)
def test_a_finger_is_enrolled_again_and_logs_in_after_a_miss_and_is_deleted(desktop, daemon):
    drivers = daemon.drivers()
    assert daemon.json("chip", "list") == []
    assert [enrol(desktop, daemon) for _ in range(2)] == ["enroll-completed"] * 2
    assert daemon.reader.fingers() == ["one"]
    assert log_in(daemon, "stranger", "one") == pam.SUCCESS
    daemon.ctl("delete", "right-index", "--user", "alice")
    assert (daemon.reader.fingers(), daemon.drivers()) == ([], drivers)


@on("egismoc", "fpcmoc", "goodixmoc", "realtek")
def test_another_users_finger_is_refused_as_a_duplicate_and_stays(desktop, daemon):
    daemon.reader.set(resting="one")
    daemon.ctl("enroll", "--user", "bob", touches=[None] * 99)
    has_no_reason = daemon.reader.driver == "fpcmoc" and not MockedReader.is_supported("realtek")
    assert enrol(desktop, daemon) == ("enroll-unknown-error" if has_no_reason else "enroll-duplicate")
    assert (daemon.reader.fingers(), daemon.status("bob")["fingers"]) == (["one"], ["right-index-finger"])


@on("focaltech_moc")
def test_pruning_spares_an_enrolled_print_that_has_a_stale_ones_user_and_finger(desktop, daemon):
    enrol(desktop, daemon, "two")
    daemon.stop()
    daemon.put_back({})
    enrol(desktop, daemon.start())
    assert daemon.json("chip", "prune", "--yes") == {"deleted": 1}
    assert daemon.reader.fingers() == ["one"]


@on("focaltech_moc", "realtek")
def test_a_smudge_is_no_miss_and_either_of_two_fingers_logs_in(desktop, daemon):
    drivers = daemon.drivers()
    enrol(desktop, daemon)
    enrol(desktop, daemon, "two", "left-thumb")
    assert [log_in(daemon, "smudge", "smudge", finger) for finger in ("one", "two")] == [pam.SUCCESS] * 2
    assert "invalid_finger" not in daemon.events() and daemon.drivers() == drivers


@on("egismoc", "fpcmoc", "realtek")
def test_scans_are_cancelled_without_a_new_process(desktop, daemon):
    enrol(desktop, daemon)
    client, drivers = desktop.claim(), daemon.drivers()
    for _ in range(5):
        client.listen()
        client.wait_for_change({"finger-needed": True})
        client.call("VerifyStop")
        client.heard()
    assert (finger_login(daemon), daemon.drivers()) == (pam.SUCCESS, drivers)


@on("egismoc")
def test_a_verification_outlasts_the_minute_that_the_driver_waits(desktop, daemon):
    enrol(desktop, daemon)
    stop_and_speed_up(daemon).start()
    client = desktop.claim()
    client.listen()
    for listens in True, False, True:
        client.wait_for_change({"finger-needed": listens})
    daemon.reader.touch("one")
    assert client.next() == MATCH


@on(*CHIPS)
def test_a_lock_screen_goes_on_when_the_reader_is_unplugged_in_a_scan_and_returns(desktop, daemon):
    enrol(desktop, daemon)
    locker = desktop.lock_screen()
    locker.listen()
    daemon.reader.touch(None)  # The chip takes this once it looks for a finger, and feels none.
    daemon.reader.tell("unplug")
    eventually(lambda: not daemon.status()["readers"], "the reader to go")
    daemon.reader.tell("plug")
    daemon.reader.touch("one")
    assert locker.next() == MATCH


@on("fpcmoc")
def test_a_cancel_between_two_stages_of_an_enrolment_frees_the_reader(desktop, daemon):
    enrol(desktop, daemon)
    client = desktop.claim()
    client.call("EnrollStart", "left-thumb")
    daemon.reader.touch("two")
    assert client.next()[1] == "enroll-stage-passed"
    client.changes.clear()
    daemon.reader.set(is_slow=True)
    daemon.reader.touch("two")
    client.wait_for_change({"finger-present": True})
    stopped = client.start("EnrollStop")
    client.wait_for_change({"finger-present": False, "finger-needed": False})
    daemon.reader.set(is_slow=False)
    stopped()
    assert log_in(daemon, "one") == pam.SUCCESS
    assert "fpcmoc stopped answering" in daemon.log.read_text()


def log_in_by_password(daemon):
    login = pam.Login(daemon, pam.above_unix(daemon, "mode=finger"))
    while login.next()[0] != "prompt":
        pass
    return login.type("correct horse").result()


def says_that_a_driver_is_starting(daemon):
    return any("writing firmware" in finding["message"] for finding in daemon.status()["findings"])


def stall(desktop, daemon, moment):
    """Makes the chip stop answering then, as one that is being flashed does. Returns the drivers' pid."""
    enrol(desktop, daemon)
    stop_and_speed_up(daemon)
    if moment == "plugging in":
        daemon.reader.tell("unplug")
    if moment == "opening":
        daemon.start()
    daemon.reader.tell("stall")
    if moment != "opening":
        assert daemon.try_start() and daemon.status()["readers"] == []
    if moment == "plugging in":
        daemon.reader.tell("plug")
    drivers = daemon.drivers()
    assert log_in_by_password(daemon) == pam.SUCCESS
    return drivers


@on("goodixmoc")
@pytest.mark.parametrize("moment", ["search", "opening"])
def test_a_driver_that_may_be_writing_firmware_takes_its_time_and_logins_go_on(desktop, daemon, moment):
    drivers = stall(desktop, daemon, moment)
    # Two minutes on the daemon's clock.
    assert not has_ended(drivers, within=6)
    assert says_that_a_driver_is_starting(daemon) and log_in_by_password(daemon) == pam.SUCCESS
    daemon.reader.tell("go on")
    eventually(lambda: not says_that_a_driver_is_starting(daemon), "the driver to finish")
    assert daemon.drivers() == drivers
    assert daemon.status()["readers"]


@on("goodixmoc")
@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("moment", ["search", "plugging in", "opening"])
def test_a_driver_that_may_be_writing_firmware_outlasts_the_daemon_and_then_ends(
    desktop, daemon, moment, ending
):
    drivers = stall(desktop, daemon, moment)
    eventually(lambda: says_that_a_driver_is_starting(daemon), "the daemon to say why it has no reader")
    getattr(daemon, ending)()
    assert not has_ended(drivers, within=0.2)
    daemon.reader.tell("go on")
    assert has_ended(drivers)
