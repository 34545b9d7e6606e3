"""A restore leaves one whole store or the other, keeps the old one whole, and can be undone."""

import base64
import re
import sqlite3
from contextlib import closing, contextmanager
from itertools import count

import pytest
from support import pam
from support.backups import PHRASE, assert_whole, back_up, fill
from support.daemon import finish
from support.desktop import finger_login
from support.history import replace_audit_log
from support.tpm import use


def kept(daemon):
    return sorted(daemon.state.glob("replaced-*"))


def store_later(daemon):
    daemon.ctl("secret", "set", "later", "--policy", "open", input="x")


def has_later(daemon):
    return bool(daemon.json("secret", "list"))


@contextmanager
def reading(daemon):
    with closing(sqlite3.connect(daemon.state / "biod.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM audit").fetchall()
        yield


@pytest.mark.parametrize(
    "fault",
    [
        "renameat:signal=KILL",
        "unlink:signal=KILL",
        "link:signal=KILL",
        "renameat:error=EIO",
        "fsync:error=EIO",
    ],
)
def test_a_restore_that_is_killed_or_fails_leaves_one_store_or_the_other(fresh, fault):
    keys = fill(fresh)
    file = back_up(fresh)
    fresh.ctl("rotate-master-key")
    store_later(fresh)
    fresh.stop()
    start = fresh.files()
    for when in count(1):
        fresh.put_back(start)
        with fresh.start().injecting(f"{fault}:when={when}"):
            result = finish(fresh.begin("restore", file, "--yes", input=PHRASE))
            fresh.kill()
        assert [
            path for folder in kept(fresh) for path in folder.glob("biod.db") if path.stat().st_nlink > 1
        ] == []
        assert_whole(fresh.start(), keys)
        is_restored = "backup_restored" in fresh.events()
        assert (has_later(fresh), len(kept(fresh))) == (not is_restored, is_restored)
        assert is_restored == (result.returncode == 0)
        if is_restored:
            fresh.ctl("rotate-master-key")
            fresh.ctl("restore", "--undo", "--yes")
            assert has_later(fresh)
            assert_whole(fresh, keys)
        fresh.stop()
        if result.returncode == 0 and "but then" not in result.stderr:
            break
    assert when > 1


def test_a_restore_beside_a_reader_loses_nothing_and_says_which_store_there_is(fresh):
    keys = fill(fresh)
    file = back_up(fresh)
    with reading(fresh):
        store_later(fresh)
        with fresh.injecting("renameat:signal=KILL:when=2"):
            result = finish(fresh.begin("restore", file, "--yes", input=PHRASE))
            fresh.kill()
    assert has_later(fresh.start()) and kept(fresh) == []
    assert result.returncode == 1 and "Another program is reading" in result.stderr
    assert_whole(fresh, keys)


def test_going_back_is_a_command_and_can_itself_be_undone(fresh):
    assert "No restore has" in fresh.ctl("restore", "--undo", expect=1).stderr
    keys = fill(fresh)
    file = back_up(fresh)
    store_later(fresh)
    assert "biodctl restore --undo" in fresh.ctl("restore", file, "--yes", input=PHRASE).stdout
    fresh.ctl("restore", "--undo", "--yes", by="alice", expect=1)
    assert "add --yes" in fresh.ctl("restore", "--undo", expect=1).stderr
    assert "Name one of" in fresh.ctl("restore", "--undo", "/etc", "--yes", expect=1).stderr
    for is_later in True, False:
        fresh.ctl("restore", "--undo", *kept(fresh), "--yes")
        assert (has_later(fresh), len(kept(fresh))) == (is_later, 1)
        assert_whole(fresh, keys)


def test_a_daemon_that_serves_nothing_can_go_back_but_not_to_a_store_that_does_not_open(fresh):
    keys = fill(fresh)
    fresh.ctl("restore", back_up(fresh), "--yes", input=PHRASE)
    fresh.stop()
    (fresh.state / "biod.db").write_text("junk")
    fresh.start().ctl("restore", "--undo", "--yes")
    assert "does not open" in fresh.ctl("restore", "--undo", "--yes", expect=1).stderr
    assert_whole(fresh, keys)


def test_a_folder_that_only_has_a_second_name_for_the_store_is_removed(biod):
    biod.stop()
    (folder := biod.state / "replaced-2026-03-01T09:30:00.000Z").mkdir()
    (folder / "biod.db").hardlink_to(biod.state / "biod.db")
    assert finger_login(biod.start()) == pam.SUCCESS and kept(biod) == []


@pytest.mark.parametrize("tpm_comes", ["before", "after"])
def test_no_bare_key_stays_beside_a_sealed_one(fresh, make_other, tpm, tpm_comes):
    file, other = back_up(fresh), make_other("device").start()
    keys, bare = fill(other), other.files()["master.key"]
    use(other, tpm.device if tpm_comes == "before" else "none")
    other.ctl("restore", file, "--yes", input=PHRASE)
    tpm.reboot()
    if tpm_comes == "after":
        use(other, tpm.device)
    assert other.status()["masterKey"] == "tpm"
    assert [path for path in other.state.rglob("*") if path.is_file() and bare in path.read_bytes()] == []
    tpm.reboot()
    if tpm_comes == "after":
        use(other, "none")
        tpm.replace()
    other.ctl("restore", "--undo", "--yes")
    assert_whole(other, keys)


def test_the_key_moves_out_of_a_tpm_that_the_settings_no_longer_name(fresh, tpm):
    keys = fill(fresh)
    use(fresh, tpm.device)
    key = base64.b64decode(fresh.ctl("recovery-key", "save").stdout)
    tpm.reboot()
    use(fresh, "none")
    assert (fresh.status()["masterKey"], fresh.files()["master.key"]) == ("file", key)
    assert_whole(fresh, keys)


def test_a_check_of_the_log_sees_one_store(fresh, make_other):
    file = back_up(make_other().start())
    fresh.stop()
    replace_audit_log(fresh, ((time, "login_succeeded", "alice") for time in range(10_000)))
    # Slow reads keep the check going for longer than the restore takes.
    with fresh.start().injecting("pread64:delay_exit=10ms", path=fresh.state / "biod.db"):
        check = fresh.begin("audit", "verify", "--json")
        assert "checked" in check.stderr.readline()
        fresh.ctl("restore", file, "--yes", input=PHRASE)
    assert finish(check).stdout == '{"entries":10000}\n'
    assert fresh.events() == ["backup_saved", "backup_restored"]


@pytest.mark.parametrize("first", ["enroll", "restore"])
@pytest.mark.parametrize(
    "old_reader, old_print", [("device", "old"), ("device_storage", "old"), ("device_storage", "one")]
)
def test_a_move_to_a_laptop_with_a_chip_ends_with_a_finger_that_logs_in(
    make_daemon, make_other, first, old_reader, old_print
):
    """A real chip gives one finger a new id each time, and the virtual one names it for the finger."""
    old, new = make_daemon(old_reader).start(), make_other("device_storage").start()
    old.enroll(finger=old_print)
    old.ctl("key", "create", "github", by="alice")
    if first == "enroll":
        new.enroll(name="left-thumb")
        new.ctl("key", "create", "unsaved", by="alice")
        asked = new.ctl("restore", back_up(old), expect=1).stderr
        assert "alice (left-thumb, key unsaved)" in asked
    said = new.ctl("restore", back_up(old, "--yes"), "--yes", input=PHRASE).stdout
    remedies = [finding.get("remedy", "") for finding in new.json("doctor", by="alice", expect=1)]
    assert not any("biodctl doctor" in remedy for remedy in remedies)
    for finger in re.findall(r"alice (\S+):", said):
        new.enroll(name=finger)
    assert finger_login(new) == pam.SUCCESS
    assert [key["name"] for key in new.json("key", "list", by="alice")] == ["device", "github"]
    assert [entry.get("user") for entry in new.json("chip", "list")] == ["alice"]
