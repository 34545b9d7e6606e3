"""What must hold under every host, and under every lock screen."""

import time

import pytest
from daemon import PASSCODE, PASSWORD
from machine import eventually


class Cases:
    @pytest.fixture(autouse=True)
    def on_desktop(self, machine, daemon, evidence):
        self.machine, self.daemon, self.photograph = machine, daemon, evidence
        self.screen = self.desktop(machine)
        self.screen.show()

    def enter_by_finger(self):
        before = self.daemon.count("login_succeeded", "fpt")
        self.daemon.touch()
        self.await_entry()
        assert self.daemon.count("login_succeeded", "fpt") == before + 1
        eventually(lambda: not self.daemon.is_listening(), "the reader to be let go")
        self.leave()

    def enter_by_typing(self, text):
        self.answer(text)
        self.await_entry()
        self.leave()


class EveryHost(Cases):
    needs_enter = False

    def test_finger(self):
        self.prompt()
        self.ask_for_finger()
        self.photograph("listening")
        self.enter_by_finger()

    def test_miss_and_then_finger(self):
        self.prompt()
        self.ask_for_finger()
        self.daemon.miss()
        self.photograph("missed")
        assert not self.has_let_in()
        self.enter_by_finger()

    def test_passcode(self):
        self.prompt()
        self.enter_by_typing(PASSCODE)
        assert self.daemon.count("login_succeeded", "pin") == 1

    def test_password(self):
        """It must not wait for the reader: either that never opens, or the password overtakes it."""
        openings = self.daemon.last_opening()
        self.prompt()
        self.photograph("prompt")
        if not self.needs_enter:
            self.daemon.await_listening()
        self.answer(PASSWORD)
        self.await_entry()
        assert not self.needs_enter or self.daemon.last_opening() == openings, "the reader came first"
        assert self.daemon.count("login_succeeded") == self.daemon.count("request_abandoned", "time") == 0
        eventually(lambda: not self.daemon.is_listening(), "the reader to be let go")
        self.leave()

    def test_lockout_and_the_way_back(self):
        self.daemon.touch_during("pamtester gdm-fingerprint alice authenticate", ["stranger"] * 3)
        self.prompt()
        self.ask_for_finger()
        self.daemon.miss()
        self.daemon.miss()
        assert self.daemon.status()["lockedOut"]
        self.photograph("locked-out")
        self.prompt_again()
        assert not self.has_let_in()
        self.enter_by_typing(PASSWORD)
        eventually(lambda: not self.daemon.status()["lockedOut"], "the password to end the lockout")
        self.prompt()
        self.ask_for_finger()
        self.enter_by_finger()

    def test_stopped_daemon(self):
        self.daemon.stop()
        self.prompt()
        self.photograph("prompt")
        self.enter_by_typing(PASSWORD)


class HostThatNeedsEnter(EveryHost):
    needs_enter = True

    def test_password_after_enter_and_no_finger(self):
        self.prompt()
        self.ask_for_finger()
        eventually(lambda: not self.daemon.is_listening(), "the reader to give up")
        self.prompt_again()
        self.photograph("again")
        self.enter_by_typing(PASSWORD)


class LockScreenThatListens(EveryHost):
    def test_finger_after_half_a_minute(self):
        self.prompt()
        self.ask_for_finger()
        time.sleep(35)  # No event marks the time, and the hosts have no clock that a test can set.
        self.photograph("later")
        self.enter_by_finger()

    def test_finger_after_restart_of_daemon(self):
        self.prompt()
        self.ask_for_finger()
        self.machine.sh("systemctl restart biod")
        self.photograph("restarted")
        self.enter_by_finger()

    def test_finger_after_sleep(self):
        self.prompt()
        self.ask_for_finger()
        self.machine.sleep_and_wake()
        self.photograph("awake")
        self.enter_by_finger()

    def test_finger_after_locking_under_shut_lid(self):
        self.machine.move_lid(shut=True)
        self.prompt()
        self.machine.move_lid(shut=False)
        self.ask_for_finger()
        self.enter_by_finger()

    def test_finger_after_reader_error(self):
        self.prompt()
        self.ask_for_finger()
        self.daemon.tell_reader("ERROR 5")  # FP_DEVICE_ERROR_PROTO
        self.photograph("error")
        self.enter_by_finger()
