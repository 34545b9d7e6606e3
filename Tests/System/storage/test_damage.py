"""A bad disk, file or clock: never a wrong yes, never a destroyed store, and the password still logs in."""

import base64
import random
import subprocess
from collections import Counter

import pytest
from support import pam, sandbox
from support.clock import WallClock
from support.daemon import outcome
from support.pam import assert_password_only
from support.soak import SEED, rounds
from support.waiting import eventually

MAIL = base64.b64encode(b"hunter2").decode()
PASSWORD = {"password": "correct horse"}
YEAR = 365 * 24 * 3600


def fill(daemon):
    """Alice has a finger, a passcode and a secret. Bob has a finger, and is locked out."""
    daemon.enroll()
    daemon.set_passcode()
    daemon.ctl("secret", "set", "mail", by="alice", input="hunter2")
    daemon.enroll("bob", finger="two")
    daemon.lock_out("bob")
    return daemon


def try_finger(daemon, user, finger):
    return outcome(daemon.ask("Verify", user=user, touch=finger, proof={"tries": 1}))


def try_passcode(daemon, passcode):
    return outcome(daemon.ask("Verify", user="alice", proof={"passcode": passcode}))


def assert_whole(daemon):
    assert daemon.ask("GetSecret", user="alice", name="mail", touch="one") == {"parameters": {"value": MAIL}}
    assert try_finger(daemon, "bob", "two") == "LockedOut"
    assert outcome(daemon.ask("VerifyAudit")) == "yes"


def assert_no_wrong_yes(daemon):
    assert "yes" not in (try_finger(daemon, "bob", "two"), try_finger(daemon, "alice", "two"))
    assert outcome(daemon.ask("GetSecret", user="alice", name="mail", proof={"passcode": "1"})) != "yes"


def assert_password_logs_in(daemon):
    assert pam.Login(daemon, pam.above_unix(daemon)).type("correct horse").result() == pam.SUCCESS


@pytest.fixture
def on_own_disk(make_daemon):
    daemon = make_daemon("device")
    daemon.state.mkdir()
    sandbox.run("mount", "-t", "tmpfs", "-o", "size=2m,mode=700", "tmpfs", daemon.state)
    yield fill(daemon.start())
    daemon.stop()
    sandbox.run("umount", daemon.state)


def fill_disk(daemon):
    if daemon.process:
        daemon.wait_until_idle()
    subprocess.run(["dd", "if=/dev/zero", f"of={daemon.state}/filler", "bs=4k"], capture_output=True)


def test_with_a_full_disk_until_there_is_room_again(on_own_disk):
    daemon = on_own_disk
    fill_disk(daemon)
    for finger in "one", "stranger":
        login = pam.Login(daemon, pam.alone(daemon, "mode=finger")).expect("info")
        daemon.reader.touch(finger)
        assert (login.result(), len(login.lines)) == (pam.AUTHINFO_UNAVAIL, 1)  # The two look the same.
    assert_password_only(daemon)
    (daemon.state / "filler").unlink()
    # The wrong finger that could not be written then counts now.
    daemon.ctl("verify", "--with", "finger", by="alice", touches=["stranger"] * 3, expect=1)
    daemon.ctl("verify", "--with", "finger", by="alice", touches=["stranger"], expect=1)
    assert daemon.status()["lockedOut"] is True


def test_with_a_damaged_database_which_is_left_as_it_is(biod):
    biod.stop()
    biod.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    junk = b"not a database" * 100
    (biod.state / "biod.db").write_bytes(junk)
    assert "not a database" in biod.start().ctl("status", expect=3).stderr
    assert (biod.state / "biod.db").read_bytes() == junk
    assert_password_only(biod)


@pytest.mark.parametrize(
    "content, complaint",
    [(bytes(32), "not the key of this store"), (b"short", "is damaged"), (None, "No such file")],
)
def test_with_the_wrong_master_key_nothing_is_served_or_changed(biod, content, complaint):
    biod.stop()
    path = biod.state / "master.key"
    original = path.read_bytes()
    path.write_bytes(content) if content else path.unlink()
    assert complaint in biod.start().ctl("status", expect=3).stderr
    assert_password_only(biod)
    biod.stop()
    assert (path.read_bytes() if path.exists() else None) == content
    path.touch(0o600)
    path.write_bytes(original)
    biod.start().ctl("verify", by="alice", touches=["one"])
    assert "security_alert_tampering" not in biod.events()


def test_a_store_from_a_later_version_is_refused(biod):
    biod.stop()
    biod.sql("PRAGMA user_version = 999")
    before = biod.files()
    assert "later version" in biod.refusal_to_start()
    assert biod.files() == before
    assert_password_only(biod)


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("disk", ["full", "read-only"])
def test_starting_on_a_disk_that_takes_no_writes(on_own_disk, disk, ending):
    """A restart forgets a failure that could not be written, so a right guess must not get in either."""
    daemon = on_own_disk
    # The main file must then grow to take SQLite's log, so the daemon cannot make room by emptying that.
    daemon.ctl("secret", "set", "long", "--policy", "open", input="x" * 30_000)
    getattr(daemon, ending)()
    fill_disk(daemon) if disk == "full" else sandbox.run("mount", "-o", "remount,ro", daemon.state)
    if daemon.try_start():
        assert try_finger(daemon, "alice", "one") == try_passcode(daemon, "271828") == "Unavailable"
        assert_no_wrong_yes(daemon)
        assert outcome(daemon.ask("RotateMasterKey")) == "Unavailable"
    assert_password_logs_in(daemon)
    daemon.stop()
    sandbox.run("mount", "-o", "remount,rw", daemon.state)
    (daemon.state / "filler").unlink(missing_ok=True)
    assert_whole(daemon.start())


def test_with_a_disk_that_turns_read_only_under_the_daemon(fresh):
    """As after an error, with errors=remount-ro."""
    with fill(fresh).injecting("pwrite64,ftruncate,renameat:error=EROFS"):
        assert try_passcode(fresh, "271828") == "Unavailable"
        assert try_finger(fresh, "alice", "one") == "Unavailable"
        assert outcome(fresh.ask("DeleteFinger", user="alice")) == "Unavailable"
        assert outcome(fresh.ask("RotateMasterKey")) == "Unavailable"
        assert_password_only(fresh)
    assert_whole(fresh)
    fresh.kill()
    assert_whole(fresh.start())


@pytest.mark.parametrize("call", ["fsync", "fdatasync", "renameat", "pwrite64"])
def test_two_rotations_that_meet_disk_errors_lose_nothing(fresh, call):
    """A commit whose flush failed may yet come out of the log after a crash, and needs its key then."""
    fill(fresh)
    for count in range(1, 200, 5 if call == "pwrite64" else 1):
        with fresh.injecting(f"{call}:error=EIO:when={count}"):
            said = outcome(fresh.ask("RotateMasterKey"))
        with fresh.injecting("pwrite64:error=EIO"):
            assert outcome(fresh.ask("RotateMasterKey")) == "Unavailable"
        fresh.kill()
        assert_whole(fresh.start())
        if said == "yes" and count > 2:
            break
    assert said == "yes"


def check_damaged(daemon, files, boxes):
    """Starts the daemon on damaged files. Returns how much it still served."""
    daemon.put_back(files)
    before = daemon.files()
    if not daemon.try_start() or "Nothing was changed" in str(daemon.ask("GetStatus", user="nobody")):
        assert_password_logs_in(daemon)
        daemon.stop()
        assert daemon.files() == before
        return "nothing"
    reply = daemon.ask("GetSecret", user="alice", name="mail", touch="one")
    assert "error" in reply or reply["parameters"] == {"value": MAIL}
    assert_no_wrong_yes(daemon)
    assert_password_logs_in(daemon)
    daemon.stop()
    after = daemon.files()
    assert after["master.key"] == before["master.key"]
    assert [box for box in boxes if box in before["biod.db"] and box not in after["biod.db"]] == []
    return "part" if "error" in reply else "alice's secret"


@pytest.fixture
def at_rest(fresh):
    """A stopped daemon, its files, and the boxes that nothing but a request to do so may remove."""
    fill(fresh).stop()
    rows = fresh.sql("SELECT box FROM sealed WHERE name <> 'lockout' UNION ALL SELECT box FROM audit")
    return fresh, fresh.files(), [box for (box,) in rows]


def flipped(content, place, bit):
    return content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :]


@pytest.mark.soak
@pytest.mark.parametrize("batch", range(rounds(1, 10)))
def test_with_a_flipped_bit(at_rest, batch):
    daemon, files, boxes = at_rest
    database, dice, served = files["biod.db"], random.Random(f"{SEED} {batch}"), Counter()
    # Most of a small database is empty, and most of the rest is boxes. What is around them matters more.
    skeleton = database
    for box in boxes:
        skeleton = skeleton.replace(box[:-1], bytes(len(box) - 1))
    places = [place for place in range(len(skeleton)) if any(skeleton[place : place + 2])]
    for _ in range(rounds(40, 300)):
        place, bit = dice.choice(places), dice.randrange(8)
        # SQLite has no checksums. If a page's header is wrong about its free space, a write to that page can
        # land on its other rows.
        page = database[place - place % 4096 :][:4096] if place % 4096 < 8 else b""
        safe = [box for box in boxes if box not in page]
        try:
            served[check_damaged(daemon, files | {"biod.db": flipped(database, place, bit)}, safe)] += 1
        except Exception as error:
            error.add_note(f"bit {bit} of byte {place}, in {database[max(0, place - 20) : place + 20]}")
            raise
    print(f"served after a flipped bit: {dict(served)}")


@pytest.mark.soak
def test_with_a_truncated_database(at_rest):
    daemon, files, boxes = at_rest
    database, dice = files["biod.db"], random.Random(SEED)
    lengths = [0, 1, 100, 4096, len(database) - 4096, len(database) - 1]
    for length in lengths + [dice.randrange(len(database)) for _ in range(rounds(5, 300))]:
        served = check_damaged(daemon, files | {"biod.db": database[:length]}, boxes)
        assert served == "nothing" or length > len(database) - 4096, length


def test_an_emptied_database_does_not_cost_its_log_too(fresh):
    fill(fresh).kill()
    assert check_damaged(fresh, fresh.files() | {"biod.db": b""}, []) == "nothing"


def test_a_lockout_does_not_end_by_its_record_going_missing(fresh):
    fill(fresh).sql("DELETE FROM sealed WHERE user = 'bob' AND name = 'lockout'")
    assert try_finger(fresh, "bob", "two") == "Tampered"
    assert "biodctl unlock" in fresh.ctl("status", by="bob").stdout
    assert [event["user"] for event in fresh.json("audit", "--type", "security_alert_tampering")] == ["bob"]
    fresh.ctl("unlock", by="bob", input="battery staple\n")
    assert try_finger(fresh, "bob", "two") == "yes"


def test_one_damaged_box_does_not_make_the_right_master_key_a_wrong_one(at_rest):
    daemon, _, _ = at_rest
    daemon.sql("UPDATE anchor SET box = randomblob(40) WHERE name = 'key check'")
    assert_whole(daemon.start())


def test_rotation_does_not_leave_behind_a_record_that_a_damaged_index_hides(at_rest):
    """Its key would be gone for good, where REINDEX would have brought it back."""
    daemon, files, _ = at_rest
    [(page,)] = daemon.sql("SELECT rootpage FROM sqlite_schema WHERE name = 'sqlite_autoindex_sealed_1'")
    place = files["biod.db"].index(b"secret contentmail", (page - 1) * 4096)
    daemon.put_back(files | {"biod.db": flipped(files["biod.db"], place + 10, 0)})
    assert "REINDEX" in daemon.start().ctl("rotate-master-key", expect=3).stderr
    daemon.stop()
    daemon.sql("REINDEX")
    daemon.start().ctl("rotate-master-key")
    assert_whole(daemon)


@pytest.fixture
def clock(fresh):
    clock = WallClock(fresh.folder)
    fresh.environment |= clock.environment
    fresh.restart()
    return clock


@pytest.mark.parametrize("jump", [-40 * YEAR, -60, 60, 100 * YEAR])
def test_with_a_clock_that_jumps_in_the_middle_of_a_login(fresh, clock, jump):
    login = pam.Login(fill(fresh), pam.alone(fresh, "mode=finger")).expect("info", "finger")
    clock.move(jump)
    fresh.reader.touch("one")
    assert login.result() == pam.SUCCESS
    times = [time for (time,) in fresh.sql("SELECT time FROM audit ORDER BY id")]
    assert abs((times[-1] - times[-2]) / 1000 - jump) < 30
    assert_no_wrong_yes(fresh)
    assert_password_logs_in(fresh)
    assert_whole(fresh)


def test_no_clock_gives_more_than_ten_passcodes_and_the_password_ends_any_wait(fresh, clock):
    fresh.set_passcode()
    assert [try_passcode(fresh, "999000") for _ in range(5)][3:] == ["WrongPasscode", "LockedOut"]
    clock.move(-YEAR)
    assert try_passcode(fresh, "271828") == "LockedOut"
    clock.move(2 * YEAR)
    assert [try_passcode(fresh, "999000") for _ in range(5)][3:] == ["WrongPasscode", "LockedOut"]
    for jump in YEAR, -3 * YEAR:
        clock.move(jump)
        assert try_passcode(fresh, "271828") == "LockedOut"
    assert outcome(fresh.ask("Unlock", user="alice", proof=PASSWORD)) == "yes"
    assert try_passcode(fresh, "271828") == "yes"


def test_a_clock_set_back_does_not_keep_a_reuse_window_open(fresh, clock):
    fresh.enroll()
    fresh.ask("CreateKey", user="alice", key="app", reuse=1)
    signing = {"user": "alice", "key": "app", "audience": "a", "nonce": "n", "proof": {"tries": 1}}
    assert outcome(fresh.ask("Sign", touch="one", **signing)) == "yes"
    clock.move(-YEAR)
    eventually(lambda: outcome(fresh.ask("Sign", touch="stranger", **signing)) == "WrongFinger", interval=0.1)


def test_a_clock_set_back_does_not_show_a_forgotten_names_past(fresh, clock):
    clock.move(YEAR)
    fresh.enroll()
    clock.move(-YEAR)
    fresh.ctl("forget", "alice")
    clock.move(-YEAR)
    fresh.set_passcode()
    seen = [event["type"] for event in fresh.json("audit", by="alice")]
    assert sorted(seen) == ["key_created", "passcode_set", "user_forgotten"]


def test_a_column_that_has_lost_its_type_does_not_freeze_the_daemon(at_rest):
    daemon, files, boxes = at_rest
    database = files["biod.db"].replace(b"uid TEXT", b"uid UEXT")
    assert database != files["biod.db"]
    check_damaged(daemon, files | {"biod.db": database}, boxes)
