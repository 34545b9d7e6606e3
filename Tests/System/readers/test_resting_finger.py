"""A finger that stays on a chip answers every scan, so nothing listens until it has lifted."""

import contextlib
import threading

from support import pam
from support.clock import speed_up
from support.daemon import finish
from support.waiting import eventually

SPEED = 5


def log_in(daemon, touch=None):
    login = pam.Login(daemon, pam.alone(daemon, "mode=finger tries=1"))
    if touch:
        login.expect("info", "finger")
        daemon.reader.send("SET_SCAN_TYPE press")
        daemon.reader.touch(touch)
    return login


@contextlib.contextmanager
def resting(reader, finger):
    """Answers whenever the reader is open."""
    lifted = threading.Event()

    def answer():
        while not lifted.wait(0.005):
            with contextlib.suppress(ConnectionError):
                reader.touch_now(finger)

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield
    finally:
        lifted.set()
        thread.join()


def wait_for_a_look(reader):
    """Some seconds after a touch, the daemon opens the reader to see whether the finger has gone."""
    reader.wait_until_closed()
    eventually(reader.is_open, "the reader to be looked at")
    eventually(lambda: not reader.is_open(), "the look to end")


def test_however_late_the_next_request_comes_it_waits_for_the_lift(biod):
    assert log_in(biod, "one").result() == pam.SUCCESS
    biod.reader.wait_until_closed()
    with resting(biod.reader, "one"):
        wait_for_a_look(biod.reader)
        late = log_in(biod).expect("info", "Lift your hand")
    late.expect("info", "finger")
    biod.reader.touch("stranger")
    assert late.result() == pam.MAXTRIES


def test_once_the_finger_has_gone_a_login_listens_from_its_first_moment(make_daemon):
    daemon = speed_up(make_daemon("device"), SPEED).start()
    daemon.enroll()
    assert log_in(daemon, "one").result() == pam.SUCCESS
    wait_for_a_look(daemon.reader)
    with resting(daemon.reader, "one"):
        assert log_in(daemon).result() == pam.SUCCESS


def test_a_finger_left_on_a_chip_does_not_approve_a_request_made_just_after(desktop, make_daemon):
    """The slow clock keeps the second request "just after" on a busy machine."""
    daemon = speed_up(desktop.attach(make_daemon("device")), 0.25).start()
    daemon.enroll()
    client = desktop.claim()
    daemon.reader.send("SET_SCAN_TYPE press")
    assert client.verify(daemon.reader, "one") == "verify-match"
    daemon.reader.touch("one")
    assert client.verify(daemon.reader, "stranger") == "verify-no-match"
    assert daemon.events().count("login_succeeded") == 1


def test_a_wrong_finger_left_on_a_chip_is_one_miss(make_daemon):
    daemon = speed_up(make_daemon("device"), 0.25).start()
    daemon.enroll()
    asking = daemon.begin("verify", "--with", "finger", by="alice")
    assert "your right index" in asking.stderr.readline()
    daemon.reader.send("SET_SCAN_TYPE press")
    daemon.reader.touch("stranger")
    assert "Not recognised" in asking.stderr.readline()
    daemon.reader.touch("stranger")
    assert "your right index" in asking.stderr.readline()
    daemon.reader.touch("one")
    assert finish(asking).returncode == 0
    assert daemon.events().count("invalid_finger") == 1
