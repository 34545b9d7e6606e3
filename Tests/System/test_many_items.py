"""Changes to a user with many items go in steps, so that logins go on. An interrupted one can be finished."""

import base64
from itertools import count

import pytest
from support import pam
from support.daemon import finish
from support.desktop import finger_login
from support.history import add_records
from support.waiting import eventually

NAMES = [f"app/{number:03}" for number in range(300)]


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


def went_in_steps(daemon, kind):
    return [detail.startswith("begun") for detail in details(daemon, kind)] == [True, False]


@pytest.fixture
def moved(fresh, set_uids):
    """carol has had her uid changed, and has enrolled another finger since."""
    set_uids(carol=7001)
    fresh.enroll("carol", finger="earlier")
    stock(fresh, "carol")
    set_uids(carol=7002)
    fresh.enroll("carol", finger="later")
    return fresh


def assert_reassigned(daemon):
    assert list(rows(daemon, "carol")) == ["7002"]
    with daemon.varlink() as call:
        for name in NAMES[::2]:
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
    assert went_in_steps(biod, "user_forgotten")
    assert finger_login(biod) == pam.SUCCESS


def test_while_a_user_is_being_forgotten_their_finger_is_refused_and_anothers_is_served(biod):
    biod.enroll("bob", finger="two")
    stock(biod, "bob")
    biod.stop()
    add_records(biod, "bob", 100, size=300_000)
    with biod.start().injecting("pwrite64:delay_exit=1ms"):
        forgetting = biod.begin("forget", "bob", "--yes")
        eventually(lambda: details(biod, "user_forgotten"), "it to begin")
        assert biod.status("bob")["fingers"] == []
        assert finger_login(biod) == pam.SUCCESS
        assert len(details(biod, "user_forgotten")) == 1
    assert finish(forgetting).returncode == 0 and rows(biod, "bob") == {}


def test_reassign_moves_everything(moved):
    moved.ctl("reassign", "carol", "--yes")
    assert_reassigned(moved)
    assert went_in_steps(moved, "user_reassigned")


def test_reassign_moves_nothing_if_the_last_name_is_taken(moved):
    moved.ctl("secret", "set", NAMES[-1], by="carol", input="new")
    before = rows(moved, "carol")
    assert "Delete that first" in moved.ctl("reassign", "carol", "--yes", expect=1).stderr
    assert rows(moved, "carol") == before


def test_a_killed_reassign_loses_nothing_gives_the_later_finger_nothing_and_can_be_finished(moved):
    moved.stop()
    start, halfway = moved.files(), 0
    for writes in count(10, 60):
        moved.put_back(start)
        with moved.start().injecting(f"pwrite64:signal=KILL:when={writes}"):
            has_finished = finish(moved.begin("reassign", "carol", "--yes")).returncode == 0
            moved.kill()
        if has_finished:
            break
        secrets = rows(moved.start(), "carol", "secret")
        assert sum(secrets.values()) == len(NAMES)
        if len(secrets) == 2:
            halfway += 1
            assert moved.status("carol")["fingers"] == []
            moved.set_passcode("carol")
        if "7001" in rows(moved, "carol"):
            moved.ctl("reassign", "carol", "--yes")
        assert_reassigned(moved)
        moved.stop()
    assert halfway


@pytest.mark.parametrize("change", ["enroll", "delete"])
def test_a_change_of_fingers_invalidates_every_finger_secret_and_no_other(biod, change):
    stock(biod, "alice")
    words = {"enroll": ["left-thumb"], "delete": ["right-index"]}[change]
    biod.ctl(change, *words, "--yes", by="alice", input="correct horse\n", touches=["two"] * 10)
    listed = biod.json("secret", "list", by="alice")
    assert [(secret["name"], secret["usable"]) for secret in listed] == [
        (name, number % 2 == 0) for number, name in enumerate(NAMES)
    ]
    counts = [int(detail.removeprefix("begun, ").split()[0]) for detail in details(biod, "items_invalidated")]
    assert went_in_steps(biod, "items_invalidated") and sum(counts) == len(NAMES) // 2
    assert len(biod.status()["fingers"]) == {"enroll": 2, "delete": 0}[change]
