"""Enrolling and deleting fingers, and setting a passcode."""

import pytest
from support import sandbox
from support.daemon import finish

FINGERS = [
    f"{side}-{name}" for side in ("left", "right") for name in ("thumb", "index", "middle", "ring", "little")
]


def test_ten_fingers_enrol_and_each_logs_in(make_daemon):
    daemon = make_daemon("device_storage").start()
    for name in FINGERS:
        daemon.enroll(name=name, finger=name)
    assert daemon.status()["fingers"] == [name if "thumb" in name else name + "-finger" for name in FINGERS]
    for name in FINGERS:
        daemon.ctl("verify", by="alice", touches=[name])
    assert "All ten" in daemon.ctl("enroll", "--user", "alice", expect=1).stderr


def test_progress_is_plain_lines_off_a_terminal(fresh):
    enrolled = fresh.enroll()
    assert enrolled.stdout == "Enrolled right-index-finger for alice.\n"
    assert enrolled.stderr.splitlines() == [
        "Swipe your right index finger on the fingerprint reader",
        "[0/6]",
        *[f"[{done}/6] Lift, and touch again" for done in range(1, 5)],
        "[5/6] Once more, to confirm",
    ]


@pytest.mark.parametrize(
    "code, advice", [(0, "unclear"), (1, "too quick"), (2, "off centre"), (3, "Lift your hand")]
)
def test_a_bad_scan_gets_advice_and_the_enrolment_goes_on(fresh, code, advice):
    enrolment = fresh.begin("enroll", "--user", "alice")
    for command in [f"RETRY {code}"] + ["SCAN one"] * 6:
        fresh.reader.send(command)
    result = finish(enrolment)
    assert (result.returncode, advice in result.stderr) == (0, True)


def test_a_finger_is_not_enrolled_twice(any_reader):
    any_reader.enroll()
    same = [any_reader.reader.FINGERS[0]] * 9
    refused = any_reader.ctl("enroll", "left-thumb", "--user", "alice", touches=same, expect=1)
    assert "already enrolled, as right-index-finger" in refused.stderr
    assert any_reader.status()["fingers"] == ["right-index-finger"]


def test_a_print_that_does_not_match_itself_is_not_kept(make_daemon):
    daemon = make_daemon("device_storage").start()
    enrolment = daemon.begin("enroll", "--user", "alice")
    for command in ["SET_KEEP_ALIVE 1"] + ["SCAN one"] * 5 + ["SCAN smudge"] * 3:
        daemon.reader.send(command)
    assert "not kept" in finish(enrolment).stderr
    assert (daemon.status()["fingers"], daemon.reader.send("LIST")) == ([], "")


def test_an_interrupted_enrolment_leaves_the_old_print(biod):
    enrolment = biod.begin("enroll", "right-index", "--user", "alice")
    for done in range(3):
        assert any(line.startswith(f"[{done}/") for line in enrolment.stderr)
        biod.reader.touch("two")
    enrolment.kill()
    finish(enrolment)
    biod.ctl("verify", by="alice", touches=["one"])


@pytest.mark.parametrize(
    "words, rest",
    [
        (["enroll", "left-thumb"], ""),
        (["delete", "right-index"], ""),
        (["passcode", "set"], "314159\n"),
        (["passcode", "remove"], ""),
        (["forget"], ""),
    ],
)
def test_changing_who_gets_in_takes_the_password_and_nothing_less(biod, words, rest):
    biod.set_passcode()
    before = biod.status()
    for attempt in "", "\n", "271828\n":
        biod.ctl(*words, by="alice", input=attempt + (attempt and rest), expect=1)
    assert biod.status() == before
    biod.ctl(*words, by="alice", input=f"correct horse\n{rest}", touches=["two"] * 9)


def test_a_user_cannot_act_for_another(biod):
    for words in ["status"], ["verify"], ["enroll"], ["forget"], ["audit"], ["key", "show", "device"]:
        refused = biod.ctl(*words, "--user", "alice", by="bob", input="battery staple\n", expect=1)
        assert "Only root" in refused.stderr


def test_a_deleted_finger_no_longer_logs_in_and_leaves_the_chip(make_daemon):
    daemon = make_daemon("device_storage").start()
    daemon.enroll()
    daemon.enroll(name="left-thumb", finger="two")
    daemon.ctl("delete", "Right Index", "--user", "alice")
    assert [entry["finger"] for entry in daemon.json("chip", "list")] == ["left-thumb"]
    daemon.ctl("verify", "--with", "finger", by="alice", touches=["one"] * 3, expect=1)
    daemon.ctl("delete", "right-index", "--user", "alice", expect=1)


def test_a_new_account_under_an_old_name_inherits_nothing(fresh):
    sandbox.run("useradd", "--no-create-home", "--uid", "4001", "--password", "*", "carol")
    try:
        fresh.enroll("carol")
        sandbox.usermod("--uid", "4002", "carol")
        assert fresh.status("carol")["fingers"] == []
    finally:
        sandbox.run("userdel", "carol")
    fresh.ctl("forget", "--user", "carol")
    assert fresh.sql("SELECT count(*) FROM sealed") == [(0,)]


def test_a_passcode_needs_no_reader(make_daemon):
    daemon = make_daemon().start()
    assert "not available" in daemon.ctl("enroll", by="alice", expect=3).stderr
    daemon.set_passcode()
    assert daemon.json("verify", "--with", "passcode", by="alice", input=" 271828 \n") == {
        "user": "alice",
        "method": "passcode",
    }


@pytest.mark.parametrize(
    "passcode, fault",
    [
        ("123456", "Passcode cannot be sequential digits"),
        ("777777", "Passcode cannot be all the same digit"),
        ("12345", "six digits"),
    ],
)
def test_a_weak_passcode_is_refused(fresh, passcode, fault):
    assert fault in fresh.ctl("passcode", "set", "--user", "alice", input=passcode + "\n", expect=1).stderr
    assert fresh.status()["passcode"] is False
