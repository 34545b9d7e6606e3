"""A power cut at each point of each step: what was acknowledged is there, and the rest is whole or absent.

The steps run once, under strace. Another daemon then starts on each state that the disk could be left in.
"""

import random
import shutil
import subprocess
import time
from collections import Counter

import pytest
from support import power
from support.backups import PHRASE
from support.daemon import outcome
from support.history import open_record
from support.soak import SEED, rounds

pytestmark = pytest.mark.soak


def observe(daemon):
    """What must not be lost. It changes nothing."""
    with daemon.varlink() as call:
        assert outcome(reply := call("VerifyAudit")) == "yes", reply
        status, keys = (call(method, user="alice")["parameters"] for method in ("GetStatus", "ListKeys"))
    events = Counter(kind for (kind,) in daemon.sql("SELECT type FROM audit"))
    assert not events["security_alert_tampering"]
    return {
        "fingers": status["fingers"],
        "failures": open_record(daemon, "alice", "credential", "lockout"),
        "keys": keys["keys"],
        "master key": (daemon.state / "master.key").read_bytes(),
        "backed up": "lastBackup" in status,
        "restores": events["backup_restored"],
        "kept": len(list(daemon.state.glob("replaced-*"))),
    }


def list_steps(daemon, traces, file):
    """Yields each step's name, part of the daemon's reply that acknowledges it, and the step."""

    def biodctl(*words):
        command = [*power.tracing(traces / words[0]), daemon.programs / "biodctl", *words]
        subprocess.run(
            command, env=daemon.client_environment, input=PHRASE, text=True, check=True, capture_output=True
        )

    def ask(method, expect="yes", **parameters):
        assert outcome(daemon.ask(method, **parameters)) == expect

    def miss():
        daemon.reader.wait_until_closed()
        ask("Verify", "WrongFinger", user="alice", touch="stranger", proof={"tries": 1})

    yield (
        "enrolment",
        b'{"parameters":{}}',
        lambda: ask("Enroll", user="alice", finger="left-thumb", touch="one"),
    )
    yield "wrong finger", b"WrongFinger", miss
    yield "key", b'"jwk"', lambda: ask("CreateKey", user="alice", key="first")
    yield "backup", b'{"masterKey":"file"}', lambda: biodctl("backup", file)
    yield "rotation", b'{"masterKey":"file"}', lambda: ask("RotateMasterKey")
    yield "another wrong finger", b"WrongFinger", miss
    yield "restore", b'"users"', lambda: biodctl("restore", file, "--yes")
    yield "key after the restore", b'"jwk"', lambda: ask("CreateKey", user="alice", key="second")


def test_a_power_cut_loses_nothing_that_was_acknowledged(fresh, make_other, folder):
    (traces := folder / "traces").mkdir()
    (stick := folder / "stick").mkdir()
    fresh.restart()
    states, steps = [observe(fresh)], []
    disk = power.Disk(fresh.state, stick)
    with power.attached(fresh.process.pid, traces / "biod"):
        for name, acknowledgement, step in list_steps(fresh, traces, stick / "backup"):
            start = time.time()
            step()
            steps.append((name, acknowledgement, start))
            states.append(observe(fresh))
    fresh.stop()
    assert all(before != after for before, after in zip(states, states[1:], strict=False))

    # By the state of the disk: the first and the last number of steps that it may show.
    dice, cuts, begun, acknowledged = random.Random(SEED), {}, 0, 0
    for call in power.read_calls(traces.iterdir()):
        begun = sum(start <= call.time for *_, start in steps)
        is_reply = call.name == "write" and call.texts[0].startswith(b"socket:") and begun > acknowledged
        if is_reply := is_reply and steps[acknowledged][1] in call.texts[1]:
            acknowledged += 1
        if disk.follow(call) or is_reply:
            for kept in disk.choices(dice, rounds(1, 8)):
                trees = disk.after_cut(kept)
                cuts.setdefault((hash(repr(trees)), acknowledged, begun), (trees, is_reply and not kept))
    assert acknowledged == len(steps)

    # The short form takes the moment of each acknowledgement with nothing unsynced kept, and some others.
    chosen = set(dice.sample(list(cuts), rounds(20, len(cuts))))
    other, seen = make_other(), Counter()
    for cut, ((state, saved), is_sharpest) in cuts.items():
        if not (is_sharpest or cut in chosen):
            continue
        _, least, most = cut
        shutil.rmtree(other.state, ignore_errors=True)
        power.write_tree(state, other.state)
        now = observe(other.start())
        other.stop()
        assert now in states[least : most + 1], (steps[most - 1][0], sorted(state))
        if now["backed up"] or "backup" in saved:
            assert saved["backup"][1] == (stick / "backup").read_bytes()
        for kept in other.state.glob("replaced-*"):
            shutil.rmtree(folder / "cut", ignore_errors=True)
            other.state.rename(folder / "cut").joinpath(kept.name).rename(other.state)
            assert observe(other.start()) == states[[name for name, *_ in steps].index("restore")]
            other.stop()
        seen[steps[most - 1][0] if most else "start"] += 1
    print(f"states of the disk: {dict(seen)}")
