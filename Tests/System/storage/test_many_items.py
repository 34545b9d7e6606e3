"""A change to a user with many items is made at one moment, and swept afterwards while logins go on."""

import base64
import json
from contextlib import contextmanager
from itertools import count

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.desktop import finger_login

NAMES = [f"app/{number:04}" for number in range(1200)]


def encoded(name):
    return base64.b64encode(name.encode()).decode()


def stock(daemon, user):
    """Every other secret has the finger policy."""
    with daemon.varlink() as call:
        for number, name in enumerate(NAMES):
            policy = ("open", "finger")[number % 2]
            assert "error" not in call("SetSecret", user=user, name=name, policy=policy, value=encoded(name))


def rows(daemon, user, kind="%"):
    sql = "SELECT uid, count(*) FROM sealed WHERE user = ? AND kind LIKE ? GROUP BY uid"
    return dict(daemon.sql(sql, user, kind))


def details(daemon, kind):
    return [event["detail"] for event in daemon.json("audit", "--type", kind)]


def secrets(daemon, user):
    return json.loads(finish(daemon.begin("secret", "list", "--json", by=user)).stdout)


def is_sweeping(daemon):
    return bool(daemon.sql("SELECT 1 FROM sealed WHERE kind = 'sweep'"))


@contextmanager
def holding_sweep(daemon, write):
    """Meanwhile a change commits, but every later step of its sweep fails."""
    daemon.sql(
        f"CREATE TRIGGER hold BEFORE {write} ON sealed WHEN old.kind LIKE 'secret%' "
        "AND EXISTS (SELECT 1 FROM sealed WHERE kind = 'sweep') BEGIN SELECT RAISE(ABORT, 'held'); END"
    )
    yield
    assert is_sweeping(daemon)
    daemon.sql("DROP TRIGGER hold")


@pytest.fixture
def moved(fresh, set_uids):
    """carol has had her uid changed, and has enrolled another finger since."""
    set_uids(carol=7001)
    fresh.enroll("carol", finger="earlier")
    stock(fresh, "carol")
    sandbox.usermod("--uid", "7002", "carol")
    fresh.enroll("carol", finger="later")
    return fresh


def assert_reassigned(daemon):
    assert [secret["name"] for secret in secrets(daemon, "carol")] == NAMES
    assert list(rows(daemon, "carol")) == ["7002"]
    with daemon.varlink() as call:
        for name in NAMES[::50]:
            assert call("GetSecret", user="carol", name=name)["parameters"]["value"] == encoded(name)
    daemon.ctl("secret", "get", NAMES[1], "--with", "finger", by="carol", touches=["later"] * 3, expect=1)
    for name in NAMES[1], NAMES[-1]:
        assert daemon.ctl("secret", "get", name, by="carol", touches=["earlier"]).stdout == name
    daemon.ctl("audit", "verify")


def test_forget_removes_all_of_one_user_and_nothing_of_another(biod):
    biod.enroll("bob", finger="two")
    for user in "alice", "bob":
        stock(biod, user)
    kept = rows(biod, "alice")
    biod.ctl("forget", "bob", "--yes")
    assert (rows(biod, "bob"), rows(biod, "alice")) == ({}, kept)
    assert len(details(biod, "user_forgotten")) == 1 and not is_sweeping(biod)
    assert finger_login(biod) == pam.SUCCESS


def test_while_a_user_is_being_forgotten_their_finger_is_refused_and_anothers_is_served(biod):
    biod.enroll("bob", finger="two")
    stock(biod, "bob")
    storing = ["secret", "set", NAMES[0], "--policy", "open"]
    with holding_sweep(biod, "DELETE"):
        biod.ctl("forget", "bob", "--yes")
        assert pam.Login(biod, pam.alone(biod, "mode=finger"), user="bob").result() == pam.AUTHINFO_UNAVAIL
        assert finger_login(biod) == pam.SUCCESS
        assert "being moved or removed" in finish(biod.begin(*storing, by="bob", input="early")).stderr
    biod.ctl(*storing, by="bob", input="later")
    assert sum(rows(biod, "bob").values()) == 2


def test_reassign_moves_nothing_if_the_last_name_is_taken(moved):
    moved.ctl("secret", "set", NAMES[-1], by="carol", input="new")
    before = rows(moved, "carol")
    assert "Delete that first" in moved.ctl("reassign", "carol", "--yes", expect=1).stderr
    assert rows(moved, "carol") == before


def test_a_killed_reassign_is_made_whole_or_not_at_all(moved):
    moved.stop()
    start, halfway = moved.files(), 0
    for writes in count(10, 200):
        moved.put_back(start)
        with moved.start().injecting(f"pwrite64:signal=KILL:when={writes}"):
            has_finished = finish(moved.begin("reassign", "carol", "--yes")).returncode == 0
            moved.kill()
        halfway += is_sweeping(moved)
        if details(moved.start(), "user_reassigned"):
            assert_reassigned(moved)
        else:
            assert secrets(moved, "carol") == [] and not has_finished
            assert finger_login(moved, user="carol", touch="later") == pam.SUCCESS
        moved.stop()
        if has_finished:
            break
    assert halfway


def test_a_sweep_goes_on_through_a_rotation(moved):
    with holding_sweep(moved, "UPDATE OF uid"):
        moved.ctl("reassign", "carol", "--yes")
        moved.ctl("rotate-master-key")
    assert_reassigned(moved)


@pytest.mark.parametrize("change", ["enroll", "delete"])
def test_a_change_of_fingers_invalidates_every_finger_secret_and_no_other(biod, change):
    stock(biod, "alice")
    words = {"enroll": ["left-thumb"], "delete": ["right-index"]}[change]
    biod.ctl(change, *words, "--yes", by="alice", input="correct horse\n", touches=["two"] * 10)
    listed = secrets(biod, "alice")
    assert [(secret["name"], secret["usable"]) for secret in listed] == [
        (name, number % 2 == 0) for number, name in enumerate(NAMES)
    ]
    assert [int(detail.split()[0]) for detail in details(biod, "items_invalidated")] == [len(NAMES) // 2]
    assert len(biod.status()["fingers"]) == {"enroll": 2, "delete": 0}[change]
