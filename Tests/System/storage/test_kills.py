"""kill -9 at random moments: what was acknowledged stays, and what was not is there whole or not at all.

Each step below says what it will make of the state before it calls the daemon. After a kill the daemon must
show the state from before the step that was under way, or the one from after it. No call shows a failure
count, so a count is never cleared before it has locked, and the lock must come at exactly the fifth.
"""

import base64
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace

import jwt
import pytest
from fido2.utils import websafe_encode
from support import sandbox
from support.ctap import Key
from support.daemon import outcome
from support.soak import SEED, rounds
from support.waiting import eventually

pytestmark = pytest.mark.soak

PASSWORD = {user: {"password": password} for user, password in sandbox.PASSWORDS.items()}
FINGER = "right-index-finger"
AUDITED = {
    *("finger_enrolled", "finger_deleted", "invalid_finger", "login_succeeded", "passcode_set"),
    *("key_deleted", "master_key_rotated", "passkey_created"),
}


@dataclass(frozen=True)
class Visible:
    has_finger: bool = False
    is_locked: bool = False
    keys: frozenset = frozenset()
    secrets: dict = field(default_factory=dict)
    # A secret with the finger policy: None, or whether it is usable.
    bound: bool | None = None
    audit: Counter = field(default_factory=Counter)


class Work:
    """Alice's finger and items, bob's passcode and root's keys: apart, since a password clears counts."""

    def __init__(self, daemon):
        self.daemon, self.call, self.dice = daemon, None, None
        self.now = self.next = Visible()
        self.public_keys, self.master_keys, self.durations = {}, {}, {}
        # Her security key, and by site each passkey that a site has been given.
        self.key, self.passkeys = None, {}
        # Her enrolled print and his passcode are named for the count of their audit entries.
        self.misses_forgiven = 0
        self.guesses_told = self.guesses_begun = 0

    def print(self):
        return f"print-{self.now.audit['finger_enrolled']}"

    def passcode(self, later=0):
        return str(271828 + self.now.audit["passcode_set"] + later)

    def misses(self):
        return self.now.audit["invalid_finger"] - self.misses_forgiven

    def attempt(self, method, expect="yes", event=None, changes=None, user="alice", **parameters):
        audit = self.now.audit + Counter([event] if event else [])
        self.next = replace(self.now, audit=audit, **(changes or {}))
        reply = self.call(method, user=user, **parameters)
        assert outcome(reply) == expect, (method, reply, self.now)
        self.settle(self.next)
        return reply["parameters"]

    def settle(self, state):
        if self.now.is_locked and not state.is_locked:
            self.misses_forgiven = state.audit["invalid_finger"]
        if state.audit["passcode_set"] > self.now.audit["passcode_set"]:
            self.guesses_told = self.guesses_begun = 0
        self.public_keys = {name: key for name, key in self.public_keys.items() if name in state.keys}
        self.now = self.next = state

    def enrol(self):
        touch = f"print-{self.now.audit['finger_enrolled'] + 1}"
        changes = {"has_finger": True, "bound": self.now.bound and False}
        self.attempt(
            "Enroll", event="finger_enrolled", changes=changes, touch=touch, finger=FINGER, invalidate=True
        )

    def delete_finger(self):
        changes = {"has_finger": False, "bound": self.now.bound and False}
        self.attempt("DeleteFinger", event="finger_deleted", changes=changes, invalidate=True)

    def log_in(self):
        self.attempt("Verify", event="login_succeeded", touch=self.print())

    def miss(self):
        locks = self.misses() == 4
        expect = "LockedOut" if locks else "WrongFinger"
        self.attempt(
            "Verify", expect, "invalid_finger", {"is_locked": locks}, touch="stranger", proof={"tries": 1}
        )

    def unlock(self):
        self.attempt("Verify", "LockedOut" if self.now.has_finger else "NotEnrolled", touch=self.print())
        self.attempt("Unlock", changes={"is_locked": False}, proof=PASSWORD["alice"])

    def set_passcode(self):
        self.attempt("SetPasscode", event="passcode_set", user="bob", passcode=self.passcode(later=1))

    def guess_passcode(self):
        """A guess that was cut short may have counted, and one that was answered must have."""
        self.guesses_begun += 1
        said = outcome(self.call("Unlock", user="bob", proof={"passcode": "999000"}))
        self.guesses_told += 1
        assert said in ["WrongPasscode"] * (self.guesses_told < 5) + ["LockedOut"] * (self.guesses_begun >= 5)

    def change_key(self):
        name = self.dice.choice("abc")
        changes = {"keys": self.now.keys ^ {name}}
        if name in self.now.keys:
            self.attempt("DeleteKey", "yes", "key_deleted", changes, "root", key=name, proof=PASSWORD["root"])
        else:
            made = self.attempt("CreateKey", changes=changes, user="root", key=name)
            self.public_keys[name] = made["key"]["jwk"]

    def change_secret(self):
        name, secrets = self.dice.choice("abc"), dict(self.now.secrets)
        if secrets.pop(name, None) is not None and self.dice.random() < 0.3:
            return self.attempt("DeleteSecret", changes={"secrets": secrets}, name=name)
        secrets[name] = base64.b64encode(self.dice.randbytes(self.dice.choice([0, 40, 50_000]))).decode()
        self.attempt("SetSecret", changes={"secrets": secrets}, name=name, policy="open", value=secrets[name])

    def bind_secret(self):
        self.attempt(
            "SetSecret",
            changes={"bound": True},
            name="bound",
            policy="finger",
            value="",
            proof=PASSWORD["alice"],
        )

    def register_passkey(self):
        self.next = replace(self.now, audit=self.now.audit + Counter(["passkey_created"]))
        site, reader = f"site{self.next.audit['passkey_created']}.example", self.daemon.reader
        algorithms = [{"type": "public-key", "alg": self.dice.choice([-7, -8])}]
        request = bytes(32), {"id": site}, {"id": b"alice"}, algorithms
        reader.wait_until_closed()
        # The touch does not wait for a keep-alive, or nearly every kill would come before it.
        with ThreadPoolExecutor(1) as pool:
            made = pool.submit(self.key.ctap.make_credential, *request, options={"rk": True})
            eventually(lambda: made.done() or reader.is_open(), "the reader to open", interval=0.001)
            if not made.done():
                reader.touch_now(self.print())
            self.passkeys[site] = made.result().auth_data.credential_data
        self.settle(self.next)

    def rotate(self):
        self.attempt("RotateMasterKey", event="master_key_rotated")

    def choose(self):
        steps = [self.enrol, self.change_key, self.change_secret, self.rotate]
        if self.now.is_locked:
            steps += [self.unlock] * 2
        elif self.now.has_finger:
            clearing = [self.log_in, self.register_passkey] * 2 + [self.bind_secret]
            steps += [self.miss] * 2 + clearing * 2 * (self.misses() == 0)
        steps += [self.delete_finger] * (self.now.has_finger and self.dice.random() < 0.4)
        may_guess = self.now.audit["passcode_set"] and self.guesses_told < 5
        return self.dice.choice([*steps, self.guess_passcode if may_guess else self.set_passcode])

    def go_on_until_killed(self):
        """The kill is timed by how long its step took before, so it lands there on any machine."""
        killer, spared = None, self.dice.randrange(5)
        try:
            while True:
                step, spared = self.choose(), spared - 1
                if spared < 0 and not killer and step in self.durations:
                    delay = self.dice.uniform(0, self.durations[step])
                    killer = threading.Timer(delay, self.daemon.process.kill)
                    killer.start()
                start = time.monotonic()
                step()
                self.durations[step] = time.monotonic() - start
        except ConnectionError:
            assert self.daemon.process.wait() == -9, self.daemon.log.read_text()
            self.daemon.kill()  # For its wait: a child that was being started may still hold the socket.
            return step.__name__
        finally:
            if killer:
                killer.join()

    def ask(self, method, **parameters):
        reply = self.call(method, **({"user": "alice"} | parameters))
        assert outcome(reply) == "yes", (method, reply)
        return reply["parameters"]

    def check(self):
        """Returns whether the step that was under way took effect."""
        status = self.ask("GetStatus")
        audit = Counter(row for (row,) in self.daemon.sql("SELECT type FROM audit"))
        keys = {key["name"]: key["jwk"] for key in self.ask("ListKeys", user="root")["keys"]}
        usable = {secret["name"]: secret["usable"] for secret in self.ask("ListSecrets")["secrets"]}
        seen = Visible(
            has_finger=status["fingers"] == [FINGER],
            is_locked=status["lockedOut"],
            keys=frozenset(keys),
            bound=usable.pop("bound", None),
            secrets={name: self.ask("GetSecret", name=name)["value"] for name in usable},
            audit=Counter({name: audit[name] for name in AUDITED if audit[name]}),
        )
        assert seen in (self.now, self.next)
        took_effect = seen != self.now
        self.settle(seen)
        device_keys = [len(self.ask("ListKeys", user=user)["keys"]) for user in ("alice", "bob")]
        assert device_keys == [bool(audit["finger_enrolled"]), bool(audit["passcode_set"])]
        assert audit["key_created"] - audit["key_deleted"] == len(keys) + sum(device_keys)
        assert self.public_keys.items() <= keys.items() and not audit["security_alert_tampering"]
        listed = {name for (name,) in self.daemon.sql("SELECT name FROM sealed WHERE kind = 'passkey'")}
        assert {websafe_encode(given.credential_id) for given in self.passkeys.values()} <= listed
        assert len(listed) == audit["passkey_created"]
        files = self.daemon.files()
        assert "master.key.next" not in files
        assert (
            self.master_keys.setdefault(audit["master_key_rotated"], files["master.key"])
            == files["master.key"]
        )
        self.ask("VerifyAudit")
        return took_effect

    def use_everything(self):
        for name in self.now.keys:
            signed = self.ask("Sign", user="root", key=name, audience="a", nonce="n", proof=PASSWORD["root"])
            key = jwt.PyJWK(self.ask("GetKey", user="root", key=name)["key"]["jwk"]).key
            jwt.decode(signed["statement"], key, algorithms=["EdDSA"], audience="a")
        if self.now.audit["passcode_set"]:
            self.ask("Unlock", user="bob", proof=PASSWORD["bob"])
            self.ask("Verify", user="bob", proof={"passcode": self.passcode()})
        if self.now.has_finger:
            self.ask("Unlock", proof=PASSWORD["alice"])
            self.ask("Verify", touch=self.print())
        else:
            self.ask("Unlock", proof=PASSWORD["alice"])
            self.enrol()
        with closing(Key(self.daemon)) as key:
            key.answer = lambda _: self.daemon.reader.touch(self.print())
            for site, given in self.passkeys.items():
                key.ctap.get_assertion(site, bytes(32)).verify(bytes(32), given.public_key)


@pytest.mark.parametrize("store", range(rounds(1, 20)))
def test_kill_9_at_a_random_moment_loses_nothing_that_was_acknowledged(make_daemon, store):
    daemon = make_daemon("device")
    work, kills, late = Work(daemon), Counter(), 0
    start_up = 0.02
    for turn in range(rounds(30, 50)):
        work.dice = dice = random.Random(f"{SEED} {store} {turn}")
        if turn == 0 or dice.random() < 0.2:  # While it makes the store, or recovers it.
            daemon.launch()
            threading.Event().wait(dice.uniform(0, start_up))
            daemon.kill()
            kills["start"] += 1
        start = time.monotonic()
        daemon.start()
        start_up = time.monotonic() - start
        with daemon.varlink() as work.call, closing(Key(daemon)) as work.key:
            work.key.answer = lambda _: None
            late += work.check()
            kills[work.go_on_until_killed()] += 1
    with daemon.start().varlink() as work.call:
        late += work.check()
        work.use_everything()
    print(f"kills: {dict(kills)}; steps that took effect unacknowledged: {late}")
