"""Nothing is stored in the clear, nothing can be moved, and the audit log shows what was done to it."""

import datetime
import pwd

import pytest
from support import pam


def test_nothing_secret_is_in_the_files(fresh):
    fresh.enroll(finger="a-recognisable-print")
    fresh.set_passcode()
    fresh.ctl("verify", "--reason", "a private reason", by="alice", touches=["a-recognisable-print"])
    fresh.ctl("unlock", by="alice", input="correct horse\n")
    stored = b"".join(path.read_bytes() for path in [*fresh.state.iterdir(), fresh.log])
    for secret in b"a-recognisable-print", b"271828", b"argon2", b"a private reason", b"correct horse":
        assert secret not in stored
    assert {path.stat().st_mode & 0o077 for path in [fresh.state, *fresh.state.iterdir()]} == {0}


@pytest.mark.parametrize(
    "edit",
    [
        "REPLACE INTO sealed SELECT 'alice', {uid}, kind, name, box FROM sealed WHERE user = 'bob'",
        "REPLACE INTO sealed SELECT 'alice', {uid}, kind, name, box FROM sealed"
        " WHERE user = 'bob' AND name LIKE 'right%'",
        "INSERT INTO sealed SELECT user, uid, kind, 'left-thumb/virtual_device/0', box FROM sealed"
        " WHERE user = 'alice' AND name LIKE 'right%'",
        "UPDATE sealed SET box = substr(box, 1, 20) WHERE user = 'alice' AND name LIKE 'right%'",
        "UPDATE sealed SET box = 7 WHERE user = 'alice' AND name = 'device'",
    ],
    ids=["all swapped", "print moved", "print planted", "print cut short", "key replaced"],
)
def test_an_edited_record_is_refused_and_audited_and_harms_nobody_else(biod, edit):
    biod.enroll("bob", finger="two")
    biod.sql(edit.format(uid=pwd.getpwnam("alice").pw_uid))
    for _ in range(2):
        login = pam.Login(biod, pam.alone(biod, "mode=finger"))
        assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])
    alerts = biod.json("audit", "--type", "security_alert_tampering")
    assert [alert["user"] for alert in alerts] == ["alice"]
    biod.ctl("verify", by="bob", touches=["two"])


def test_the_remedy_for_an_edited_print_works(biod):
    biod.set_passcode()
    biod.sql("UPDATE sealed SET box = x'00' WHERE name LIKE 'right%'")
    assert "biodctl delete right-index-finger" in biod.ctl("status", by="alice").stdout
    biod.ctl("verify", "--with", "passcode", by="alice", input="271828\n", expect=1)
    biod.ctl("delete", "right-index-finger", by="alice", input="correct horse\n")
    biod.ctl("verify", "--with", "passcode", by="alice", input="271828\n")


def test_the_log_is_read_by_user_type_and_date(biod):
    biod.enroll("bob", finger="two")
    biod.ctl("verify", "--reason", "pay \x1b[2J\u202erent\n", by="alice", touches=["stranger", "one"])
    events = biod.json("audit")
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    assert (events[-1]["device"], events[-1]["detail"].split("reason: ")[1]) == (
        "virtual_device/0",
        "pay ?[2J?rent?",
    )
    assert biod.json("audit", by="bob") == biod.json("audit", "--user", "bob") == events[2:4]
    assert biod.json("audit", "--type", "Invalid_Finger") == events[4:5]
    assert biod.json("audit", "--since", events[2]["time"], "--until", events[3]["time"]) == events[2:4]
    assert biod.json("audit", "--until", str(datetime.date.today())) == events
    assert biod.json("audit", "--until", "2001-01-01") == []
    lines = biod.ctl("audit").stdout.splitlines()
    local = datetime.datetime.fromisoformat(events[-1]["time"]).astimezone()
    assert len(lines) == len(events)
    assert (
        lines[-1] == f"{local:%F %T}  alice     login_succeeded    virtual_device/0: {events[-1]['detail']}"
    )


def test_audit_verify_names_the_first_altered_entry(biod):
    biod.ctl("verify", by="alice", touches=["stranger", "one"])
    assert biod.json("audit", "verify") == {"entries": 4}
    biod.sql("DELETE FROM audit WHERE type = 'invalid_finger'")
    assert "entry 3" in biod.ctl("audit", "verify", expect=1).stderr


def test_whoever_takes_a_forgotten_name_does_not_read_its_past(biod):
    biod.ctl("forget", "--user", "alice")
    assert [event["type"] for event in biod.json("audit", by="alice")] == ["user_forgotten"]
    assert "finger_enrolled" in biod.events("--user", "alice")
