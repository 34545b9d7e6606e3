"""Random interleavings of two users at every service, against a model of the design's rules.

Up to four requests wait at once. The model says which listens and which are paused, and so what each touch,
passcode and password must bring about. After every step the daemon must agree with it on three things: who
is still waiting, what each program was told, and what the audit log has gained. So no success is ever
without its one right finger, passcode or password.
"""

import contextlib
import os
import random
import re
import subprocess
import time
from collections import Counter
from dataclasses import dataclass

import pytest
from support import pam, sandbox
from support.desktop import BusError
from support.soak import SEED, rounds
from support.waiting import PATIENCE, eventually

pytestmark = pytest.mark.soak

PASSCODES = {"alice": "271828", "bob": "314159"}
SUCCESSES = "login_succeeded", "statement_signed", "secret_released", "ssh_signed"
FAILURES = "invalid_finger", "invalid_passcode", "invalid_password", "locked_out"
# For a request to stay well inside its deadline.
MOST_STEPS_WAITING = 10


@dataclass
class Person:
    name: str
    finger: str | None = None
    wrong_fingers: int = 0
    wrong_passcodes: int = 0
    mistyped_password: bool = False

    @property
    def is_locked(self):
        return self.wrong_fingers >= 5


class Request:
    """A program that asks for a finger. Its output goes to a file, where the model counts its cues."""

    tries, success = 3, "login_succeeded"
    # Whether it shows each cue; whether it still waits when no finger can answer; whether it comes first.
    shows_cues, is_approvable, is_lock_screen = True, False, False
    # Whether it outlasts a restart of the daemon.
    asks_again = False
    # Whether it stays when another takes the reader; whether biod's own dialog would show it.
    can_pause, is_in_dialog = False, False

    def __init__(self, world, person):
        self.world, self.person, self.finger = world, person, person.finger
        self.born, self.cues_taken = world.steps, 0
        self.start(world.daemon, person.name)

    def __repr__(self):
        return f"{type(self).__name__} of {self.person.name} from step {self.born}"

    def run(self, *command, by=None):
        daemon = self.world.daemon
        self.output = daemon.folder / f"output-{self.born}"
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [*sandbox.as_user(by), *command],
                env=daemon.client_environment | {"SSH_AUTH_SOCK": str(daemon.runtime / "ssh-agent.sock")},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                bufsize=0,
            )
        self.pid = self.process.pid

    def take_cue(self):
        """Waits until the reader listens for it. Returns False if there is no telling."""
        if not self.shows_cues:
            eventually(lambda: self.world.reader_of(self).get("event") == "touch", f"{self} to listen")
        else:
            eventually(lambda: self.output.read_text().count("Swipe your") > self.cues_taken, f"{self}'s cue")
            self.cues_taken += 1
        return self.shows_cues

    def verdict(self):
        self.process.stdin.close()
        status = self.process.wait(PATIENCE)
        assert status >= 0, self.output.read_text()
        return status == 0

    def hang_up(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()


class Login(Request):
    service = "some-service"

    def stack(self, daemon):
        return pam.alone(daemon, "mode=finger timeout=600")

    def start(self, daemon, user):
        (daemon.folder / self.service).write_text(self.stack(daemon))
        self.run(sandbox.BIN / "pam-host", "--confdir", daemon.folder, self.service, user)

    def verdict(self):
        assert super().verdict()
        return int(re.search(r"^result (\d+)", self.output.read_text(), re.MULTILINE)[1]) == pam.SUCCESS


class LockScreen(Login):
    service, is_lock_screen, asks_again = "gdm-fingerprint", True, True


class Sudo(Login):
    """One prompt for all three methods."""

    service, shows_cues, asks_again, can_pause = "sudo", False, True, True

    def stack(self, daemon):
        self.takes_passcode = self.person.wrong_passcodes < 5
        module = pam.module(daemon, "timeout=600")
        return f"auth sufficient {module}\nauth required pam_unix.so nodelay try_first_pass\n"

    def type(self, answer):
        self.process.stdin.write(f"{answer}\n".encode())

    def verdict(self):
        # The end of its input would be an answer, and could come before the daemon's.
        self.process.wait(PATIENCE)
        return super().verdict()


class Signing(Request):
    success, words = "statement_signed", ["sign", "--audience", "app", "nonce"]
    can_pause = is_in_dialog = True

    def start(self, daemon, user):
        self.run(sandbox.BIN / "biodctl", *self.words, "--with", "finger", by=user)


class Secret(Signing):
    success, words = "secret_released", ["secret", "get", "mail"]

    def verdict(self):
        said_yes = super().verdict()
        assert re.findall(r"mail of (\w+)", self.output.read_text()) == [self.person.name] * said_yes
        return said_yes


class SSH(Request):
    success, shows_cues, is_approvable = "ssh_signed", False, True
    can_pause = is_in_dialog = True

    def start(self, daemon, user):
        self.run("ssh-add", "-T", daemon.folder / f"{user}.pub", by=user)


class Bus(Request):
    """A client of fprintd's API, which is told only its first cue."""

    tries, pid, output = 1, os.getpid(), None

    def start(self, daemon, user):
        self.client, self.has_started = self.world.desktop.client(user), False
        with contextlib.suppress(BusError):
            self.client.call("Claim", "")
            self.client.heard()
            self.client.call("VerifyStart", "any")
            self.has_started = True

    def take_cue(self):
        self.cues_taken += 1
        if self.cues_taken == 1:
            assert self.client.next()[0] == "VerifyFingerSelected"
        return self.cues_taken == 1

    def verdict(self):
        signal = ()
        while self.has_started and signal[2:] != (True,):
            signal = self.client.next()
        self.release()
        return signal[1:2] == ("verify-match",)

    def release(self):
        with contextlib.suppress(BusError):
            self.client.call("Release")
        self.client.close()

    def hang_up(self):
        self.release() if self.born % 2 else self.client.close()


class World:
    def __init__(self, daemon, desktop, dice):
        self.daemon, self.desktop, self.dice = daemon, desktop, dice
        self.session = desktop.logind.add_session("alice")
        desktop.logind.put_callers_in(self.session)
        self.people = [Person(name) for name in PASSCODES]
        self.is_asleep = self.has_slept = self.is_seat_locked = self.is_unplugged = False
        # Those who wait for the reader, in order, and those who wait for an approval alone.
        self.queue, self.stranded = [], []
        self.paused, self.last_doubt = set(), float("-inf")
        self.listener, self.is_cued = None, False
        self.owed, self.audited, self.steps, self.tally = [], 0, 0, Counter()
        self.fingers = ["stranger"]
        daemon.start()
        for person in self.people:
            self.enrol(person)
            daemon.set_passcode(person.name, PASSCODES[person.name])
            daemon.ctl("secret", "set", "mail", by=person.name, input=f"mail of {person.name}\n")
            key = daemon.ctl("key", "create", "ssh", "--for", "ssh", by=person.name).stdout
            (daemon.folder / f"{person.name}.pub").write_text(key)

    # What the daemon shows.

    def ask(self, method, **parameters):
        return self.daemon.ask(method, **parameters)["parameters"]

    def shown(self, person):
        return self.ask("ListRequests", user=person.name)["requests"]

    def reader_of(self, request):
        return next((r.get("reader", {}) for r in self.shown(request.person) if r["pid"] == request.pid), {})

    def news(self):
        """The last id in the audit log, and the (type, user) of each success and failure since `audited`."""
        rows = self.daemon.sql("SELECT id, type, user FROM audit WHERE id > ? ORDER BY id", self.audited)
        return rows[-1][0] if rows else self.audited, [r[1:] for r in rows if r[1] in SUCCESSES + FAILURES]

    def states(self, person):
        return [
            (r["pid"], "obstacle" in r, r.get("reader", {}).get("wait") == "paused")
            for r in self.shown(person)
        ]

    def compare(self):
        for person in self.people:
            waiting = sorted(self.queue + self.stranded, key=lambda request: request.born)
            due = [
                (r.pid, r in self.stranded, r in self.paused)
                for r in waiting
                if r.person is person and not r.is_lock_screen
            ]
            eventually(lambda: self.states(person) == due, f"only {waiting} to wait")  # noqa: B023
            assert self.ask("GetStatus", user=person.name)["lockedOut"] == person.is_locked
        if self.holder() is not self.listener:
            self.listener = self.holder()
            self.is_cued = self.listener and self.listener.take_cue()
        self.audited, news = self.news()
        assert news == self.owed
        self.tally.update(event for event, _ in news)
        self.owed = []

    # The rules.

    def holder(self):
        lock_screens = [request for request in self.queue if request.is_lock_screen]
        served = lock_screens[::-1] + self.unpaused()
        return served[0] if served and not (self.is_asleep or self.is_unplugged) else None

    def unpaused(self):
        """The request that has the reader, and then those behind it in the same dialog."""
        return [r for r in self.queue if r not in self.paused and not r.is_lock_screen]

    def pause(self, requests):
        for request in requests:
            self.paused.add(request) if request.can_pause else self.end(request, False)

    def arrive(self, request):
        others = self.unpaused()
        self.queue.append(request)
        if request.is_lock_screen:
            self.pause(others)
        if self.is_unplugged or request.person.is_locked or not request.finger:
            self.refuse(request)
        elif request.is_lock_screen:
            pass
        elif self.is_seat_locked or any(other.is_lock_screen for other in self.queue):
            self.pause([request])
        elif (
            others and request.is_in_dialog and others[0].is_in_dialog and others[0].person is request.person
        ):
            self.tally["in line"] += 1
        elif others:
            self.tally["two places"] += 1
            self.pause(others + [request] * request.can_pause)
            self.last_doubt = None
        elif self.is_in_doubt() and request.can_pause:
            # That depends on the clock, so either outcome will do.
            self.pause([request] * (eventually(lambda: self.reader_of(request)).get("wait") == "paused"))

    def is_in_doubt(self):
        return time.monotonic() < self.last_doubt + 5

    def lose_finger(self, request):
        """Those behind it must not get the person's next try."""
        if self.unpaused()[:1] == [request]:
            self.pause(self.unpaused()[1:])

    def remove(self, request):
        self.paused.discard(request)
        (self.queue if request in self.queue else self.stranded).remove(request)

    def end(self, request, succeeds):
        self.remove(request)
        assert request.verdict() == succeeds, request

    def refuse(self, request):
        """No finger can answer it any more."""
        self.lose_finger(request)
        if request.is_approvable:
            self.queue.remove(request)
            self.stranded.append(request)
        else:
            self.fail(request)

    def fail(self, request):
        if isinstance(request, Sudo):
            # Its prompt stays, and may only be answered once the daemon has let the request go.
            eventually(lambda: request.pid not in [shown["pid"] for shown in self.shown(request.person)])
            request.type("not the password")
        self.end(request, False)

    def count_touch(self, person, is_right, success):
        person.wrong_fingers = 0 if is_right else person.wrong_fingers + 1
        self.owe(person, success if is_right else "invalid_finger", *["locked_out"] * person.is_locked)

    def judge(self, person, method, answer):
        """Whether the daemon must accept it."""
        if method == "password":
            is_right = answer == sandbox.PASSWORDS[person.name]
            person.mistyped_password = not is_right
            self.owe(person, *["invalid_password"] * (not is_right))
        elif person.wrong_passcodes >= 5:
            return False
        elif not (is_right := answer == PASSCODES[person.name]):
            person.wrong_passcodes += 1
            self.owe(person, "invalid_passcode", *["locked_out"] * (person.wrong_passcodes == 5))
        if is_right:
            person.wrong_fingers = person.wrong_passcodes = 0
        return is_right

    def owe(self, person, *events):
        self.owed += [(event, person.name) for event in events]

    def some_answer(self, person):
        """Theirs, or the other's. Each wrong password in a row doubles a wait, so there are no two."""
        other = self.people[self.people.index(person) - 1].name
        answers = [("passcode", PASSCODES[person.name]), ("passcode", PASSCODES[other])]
        answers += [("password", sandbox.PASSWORDS[person.name]), ("password", sandbox.PASSWORDS[other])]
        return self.dice.choices(answers, [2, 8, 1, 0 if person.mistyped_password else 0.5])[0]

    def some_finger(self, request):
        is_own = self.dice.random() < 0.3 and request.finger
        return request.finger if is_own else self.dice.choice(self.fingers[:1] + self.fingers[-3:])

    # The steps.

    def begin(self):
        services = [Login, Sudo, Signing, Secret, SSH]
        services += [Bus] * all(not isinstance(request, Bus) for request in self.queue)
        # test_lock_screens.py has those that wait for a missing reader.
        services += [LockScreen] * (not self.is_asleep and not (self.is_unplugged and self.is_seat_locked))
        request = self.dice.choice(services)(self, self.dice.choice(self.people))
        self.tally[type(request).__name__] += 1
        self.arrive(request)
        return request

    def pick(self):
        request = self.dice.choice([r for r in self.queue if r in self.paused])
        assert self.ask("Pick", user=request.person.name, id=self.id_of(request)) == {}
        self.pause(self.unpaused())
        self.paused.remove(request)
        return request

    def touch(self):
        request, person = self.listener, self.listener.person
        finger = self.some_finger(request)
        if person.is_locked:  # By another request, while this one waited.
            self.press(finger, lambda: self.has_left(request))
            self.refuse(request)
            return request, finger
        self.press(finger, lambda: self.news()[1])
        is_right = finger == request.finger == person.finger
        self.count_touch(person, is_right, request.success)
        request.tries -= 1
        self.listener = None
        if is_right:
            self.end(request, True)
        elif person.is_locked:
            self.refuse(request)
        elif request.tries == 0:
            self.lose_finger(request)
            self.fail(request)
        return request, finger

    def has_left(self, request):
        waiting = [shown["pid"] for shown in self.shown(request.person) if "obstacle" not in shown]
        return request.process.poll() is not None if request.is_lock_screen else request.pid not in waiting

    def press(self, finger, has_effect):
        """After a cue, one touch must do. Before it, a touch may be thrown away as a finger still resting."""
        if self.is_cued:
            self.daemon.reader.touch_now(finger)
            return eventually(has_effect, "the touch to count")
        for _ in range(PATIENCE):
            with contextlib.suppress(ConnectionError):
                self.daemon.reader.touch(finger)
            lifted = time.monotonic() + 0.5
            eventually(lambda: has_effect() or time.monotonic() > lifted)  # noqa: B023
            self.ask("GetStatus")  # By its answer, the daemon has dealt with the touch.
            if has_effect():
                return
        raise AssertionError("no touch counted")

    def scan_badly(self):
        self.daemon.reader.send(f"RETRY {self.dice.randrange(4)}")
        self.listener = None

    def touch_as_all_hang_up(self):
        """The touch may come too late for anyone, but counts at most once, and as what it is."""
        finger, waiting = self.some_finger(self.listener), self.queue
        allowed = {
            (request.success if finger == request.finger == request.person.finger else "invalid_finger")
            + f" {request.person.name}"
            for request in waiting
            if request is self.listener or request.is_lock_screen
        }
        self.queue, self.paused = [], set()
        moves = [request.hang_up for request in waiting]
        moves.insert(self.dice.randrange(len(moves) + 1), lambda: self.daemon.reader.touch_now(finger))
        for move in moves:
            with contextlib.suppress(ConnectionError):
                move()
        self.daemon.reader.wait_until_closed()
        # The reader closes before a match is audited. This call is answered after that.
        self.ask("GetStatus", user=self.people[0].name)
        for event, user in self.news()[1][:1]:
            assert f"{event} {user}" in allowed
            [person] = [person for person in self.people if person.name == user]
            self.count_touch(person, event != "invalid_finger", event)
        # A right finger forgives misses even if nobody is left to succeed. The password removes the doubt.
        for person in self.people:
            if finger == person.finger and person.wrong_fingers and not person.is_locked:
                self.verify(person, "password", sandbox.PASSWORDS[person.name])
        return finger

    def hang_up(self, request=None):
        request = request or self.dice.choice(self.queue + self.stranded)
        self.remove(request)
        request.hang_up()
        return request

    def id_of(self, request):
        return next(shown["id"] for shown in self.shown(request.person) if shown["pid"] == request.pid)

    def deny(self):
        request = self.dice.choice([r for r in self.queue + self.stranded if not r.is_lock_screen])
        by = self.dice.choice(self.people)
        self.daemon.ctl("deny", str(self.id_of(request)), by=by.name, expect=int(by is not request.person))
        if by is request.person:
            self.fail(request)
        return request, by.name

    def approve(self):
        """Only its own user can, and only a request that cannot ask for a passcode itself."""
        waiting = [r for r in self.queue + self.stranded if not r.is_lock_screen]
        request = self.dice.choices(waiting, [1 + 4 * request.is_approvable for request in waiting])[0]
        by = self.dice.choice([request.person, *self.people])
        method, answer = self.some_answer(self.dice.choice([by, request.person]))
        self.ask("Approve", user=by.name, id=self.id_of(request), proof={method: answer})
        if by is request.person and request.is_approvable and self.judge(by, method, answer):
            self.owe(by, request.success)
            self.end(request, True)
        return request, by.name, answer

    def answer_sudo(self):
        request = self.dice.choice([request for request in self.queue if isinstance(request, Sudo)])
        person, (method, answer) = request.person, self.some_answer(request.person)
        if method == "password":  # For pam_unix to judge.
            is_right = answer == sandbox.PASSWORDS[person.name]
        elif is_right := request.takes_passcode and self.judge(person, method, answer):
            self.owe(person, "login_succeeded")
        request.type(answer)
        self.end(request, is_right)
        return request, answer

    def answer_biodctl(self):
        person = self.dice.choice(self.people)
        return self.verify(person, *self.some_answer(person))

    def verify(self, person, method, answer):
        is_right = self.judge(person, method, answer)
        self.owe(person, *["login_succeeded"] * is_right)
        self.daemon.ctl("verify", "--with", method, by=person.name, input=f"{answer}\n", expect=not is_right)
        return person.name, answer

    def intrude(self):
        """Neither the other user nor a remote caller gets anywhere with the right passcode."""
        person, other = self.dice.sample(self.people, 2)
        typed = PASSCODES[person.name]
        words = ["verify", "--with", "passcode", "--user", person.name]
        self.daemon.ctl(*words, by=other.name, input=f"{typed}\n", expect=1)
        login = pam.Login(self.daemon, pam.alone(self.daemon), user=person.name, options=["--rhost", "far"])
        assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])

    def enrol(self, person=None):
        person = person or self.dice.choice([p for p in self.people if not p.finger] or self.people)
        person.finger = f"{person.name}-{self.steps}"
        self.fingers.append(person.finger)
        self.daemon.reader.wait_until_closed()
        assert self.ask("Enroll", touch=person.finger, user=person.name, finger="right-index-finger") == {}

    def delete_finger(self):
        person = self.dice.choice(self.people)
        self.daemon.ctl("delete", "right-index", "--user", person.name, expect=not person.finger)
        person.finger = None
        return person.name

    def sleep_or_wake(self):
        self.desktop.logind.resume() if self.is_asleep else self.desktop.logind.suspend()
        self.is_asleep, self.has_slept = not self.is_asleep, True
        self.pause([request for request in self.unpaused() if not isinstance(request, Bus)])

    def lock_or_unlock_seat(self):
        self.is_seat_locked = not self.is_seat_locked
        self.desktop.logind.update(self.session, LockedHint=self.is_seat_locked)
        self.wait_for_seat()
        self.pause(self.unpaused())
        # A screen that is unlocked in another way needs no finger.
        for request in [r for r in self.queue if r.is_lock_screen and not self.is_seat_locked]:
            self.end(request, False)

    def wait_for_seat(self):
        eventually(lambda: self.ask("GetStatus", user="alice").get("fingerError") != "PasswordOnly")

    def unplug(self):
        self.daemon.reader.send("UNPLUG")
        self.is_unplugged = True
        eventually(lambda: not self.ask("GetStatus", user="alice")["readers"], "the reader to go")
        # A lock screen waits for it to come back.
        if not self.listener.is_lock_screen:
            self.refuse(self.listener)

    def restart(self):
        """It is also the only way to plug a virtual reader in again."""
        # Lock screens and sudo ask again, but in no certain order, so only one of them is left to do it.
        able = [r for r in self.queue if r.asks_again and r.person.finger and not r.person.is_locked]
        kept = self.dice.choice(able or [None])
        for request in [r for r in self.queue if r is not kept and (r.asks_again or isinstance(r, Bus))]:
            self.hang_up(request)
        if isinstance(kept, Sudo):
            eventually(lambda: kept not in self.paused or "is paused" in kept.output.read_text(), "its pause")
        self.daemon.kill() if self.dice.random() < 0.5 else self.daemon.stop()
        self.daemon.start()
        for request in [r for r in self.queue + self.stranded if r is not kept]:
            self.fail(request)
        if kept:
            kept.finger = kept.person.finger
            self.tally[f"{type(kept).__name__} through a restart"] += 1
        self.is_unplugged, self.has_slept, self.listener = False, False, None
        self.wait_for_seat()
        eventually(self.desktop.logind.inhibitors, "the inhibitor")
        return kept

    def step(self):
        self.steps += 1
        waiting, is_cued = self.queue + self.stranded, bool(self.listener and self.is_cued)
        are_shown = any(not request.is_lock_screen for request in waiting)
        is_free = not (self.is_asleep or self.is_seat_locked or self.is_unplugged)
        # For some seconds after waking, a missing reader is expected back, and a new request joins the queue.
        depends_on_clock = self.is_unplugged and self.has_slept and (self.queue or self.is_seat_locked)
        depends_on_clock = depends_on_clock or self.is_asleep and self.is_in_doubt()
        weights = {
            self.begin: 20 * (len(waiting) < 4 and not depends_on_clock),
            self.touch: 40 * bool(self.listener),
            self.pick: 25 * (bool(self.paused) and is_free and not any(r.is_lock_screen for r in waiting)),
            self.scan_badly: 3 * (is_cued and self.listener.shows_cues and not self.is_odd(self.listener)),
            self.touch_as_all_hang_up: 3 * is_cued,
            self.hang_up: 3 * bool(waiting),
            self.deny: 2 * are_shown,
            self.approve: 4 * are_shown,
            self.answer_sudo: 6 * any(isinstance(request, Sudo) for request in self.queue),
            self.answer_biodctl: 2 + 3 * any(person.is_locked for person in self.people),
            self.intrude: 0.5,
            self.enrol: (1 + 40 * any(not p.finger for p in self.people)) * (is_free and not self.queue),
            self.delete_finger: 0.5,
            self.sleep_or_wake: (15 if self.is_asleep else 1.5) * (not self.is_unplugged),
            self.lock_or_unlock_seat: 8 if self.is_seat_locked else 1.5,
            self.unplug: 1.5 * (is_cued and (len(self.queue) == 1 or not self.listener.is_lock_screen)),
            self.restart: (10 if self.is_unplugged else 0.5) * (not self.is_asleep),
        }
        [step] = self.dice.choices(list(weights), list(weights.values()))
        if overdue := [request for request in waiting if request.born + MOST_STEPS_WAITING < self.steps]:
            step, said = self.hang_up, self.hang_up(overdue[0])
        else:
            said = step()
        print(self.steps, step.__name__, said or "")
        self.tally[step.__name__] += 1
        self.compare()
        self.last_doubt = self.last_doubt or time.monotonic()

    def is_odd(self, request):
        return isinstance(request, Bus) or request.person.is_locked


@pytest.mark.parametrize("walk", range(rounds(1, 40)))
def test_each_success_is_owed_to_one_right_finger_passcode_or_password(
    make_desktop, make_daemon, capsys, walk
):
    desktop = make_desktop(logind=True)
    world = World(desktop.attach(make_daemon("device")), desktop, random.Random(f"{SEED} {walk}"))
    try:
        for _ in range(rounds(100, 250)):
            world.step()
    finally:
        for request in world.queue + world.stranded:
            print(request, "was told:", request.output and request.output.read_text())
            request.hang_up()
    world.daemon.ctl("audit", "verify")
    assert any(world.tally[event] for event in SUCCESSES) and world.tally["invalid_finger"]
    assert world.tally["two places"] and world.tally["pick"]
    capsys.readouterr()  # The steps are for reading after a failure.
    print(f"model: {dict(world.tally)}")
