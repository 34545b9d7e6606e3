"""What people do to the state folder, to accounts and to fprintd's leftovers loses nothing unasked."""

import os
import pwd
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import pam, sandbox
from support.daemon import finish, outcome
from support.desktop import finger_login
from support.waiting import eventually


def store(daemon, name, user="alice"):
    return outcome(daemon.ask("SetSecret", user=user, name=name, policy="open", value="eA=="))


def names(daemon, user="alice"):
    return [secret["name"] for secret in daemon.json("secret", "list", "--user", user)]


def findings(daemon, subject, by="alice"):
    return [f for f in daemon.json("doctor", by=by, expect=1) if f["subject"] == subject]


@pytest.mark.parametrize("damage", ["is missing", "has been emptied"])
def test_a_key_with_no_store_serves_nothing_until_the_store_is_back(biod, damage):
    biod.stop()
    database, files = biod.state / "biod.db", biod.files()
    if damage == "is missing":
        database.unlink()
    else:
        for table in "anchor", "sealed", "audit":
            biod.sql(f"DELETE FROM {table}")
    before = biod.files()
    said = biod.start().ctl("status", expect=3).stderr
    assert f"biod.db {damage}" in said and "biodctl restore" in said and damage in biod.log.read_text()
    pam.assert_password_only(biod)
    assert biod.files() == before
    (biod.folder / "copy").write_bytes(files["biod.db"])
    os.replace(biod.folder / "copy", database)
    eventually(lambda: finish(biod.begin("status")).returncode == 0, "the store to be found", interval=0.1)
    assert finger_login(biod) == pam.SUCCESS


def replace_folder(state, copy):
    state.rename(state.with_name("old"))
    copy.rename(state)


REPLACEMENTS = {
    "folder moved in": replace_folder,
    "folder removed": lambda state, copy: shutil.rmtree(state),
    "database moved in": lambda state, copy: (copy / "biod.db").replace(state / "biod.db"),
    "database copied over": lambda state, copy: shutil.copyfile(copy / "biod.db", state / "biod.db"),
    "log removed": lambda state, copy: (state / "biod.db-wal").unlink(),
}


@pytest.mark.parametrize("replacement", REPLACEMENTS)
def test_nothing_is_acknowledged_once_the_store_has_been_replaced(biod, replacement):
    biod.wait_until_idle()
    copy = Path(shutil.copytree(biod.state, biod.folder / "copy"))
    assert store(biod, "before") == "yes"
    biod.wait_until_idle()
    REPLACEMENTS[replacement](biod.state, copy)
    put_there = biod.files() if biod.state.exists() else None
    assert store(biod, "after") == outcome(biod.ask("RotateMasterKey")) == "Unavailable"
    assert "systemctl restart biod" in findings(biod, "store")[0]["remedy"]
    assert pam.Login(biod, pam.above_unix(biod)).type("correct horse").result() == pam.SUCCESS
    biod.stop()
    assert put_there is None or biod.files() == put_there
    assert store(biod.start(), "after") == "yes"
    biod.ctl("audit", "verify")


def test_a_key_file_that_is_lost_under_the_daemon_can_be_got_back(biod):
    (biod.state / "master.key").unlink()
    assert store(biod, "mail") == "Unavailable"
    assert "recovery-key save" in biod.ctl("status").stdout
    for command in "save", "restore":
        biod.ctl("recovery-key", command, biod.folder / "key")
    assert store(biod, "mail") == "yes"
    biod.restart()
    assert names(biod) == ["mail"]


def test_what_only_looks_at_the_store_is_not_taken_for_a_replacement(biod):
    with closing(sqlite3.connect(biod.state / "biod.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM audit").fetchall()
        assert store(biod, "one") == "yes"
        reader.rollback()
        reader.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for name in "biod.db", "master.key":
        (biod.state / name).touch()
    assert store(biod, "two") == "yes"


def test_a_copy_of_an_idle_daemons_two_files_is_the_whole_store(biod):
    assert store(biod, "mail") == "yes"
    biod.wait_until_idle()
    copy = {name: (biod.state / name).read_bytes() for name in ("biod.db", "master.key")}
    entries = biod.json("audit", "verify")
    biod.kill()
    biod.put_back(copy)
    assert (biod.start().json("audit", "verify"), names(biod)) == (entries, ["mail"])


@pytest.fixture
def carol(fresh):
    """An account of this test's own, with a finger, a key, and a secret that only the finger releases."""
    sandbox.run("useradd", "--password", "*", "--uid", "7100", "carol")
    fresh.enroll("carol")
    fresh.ctl("secret", "set", "vault", "--policy", "finger", by="carol", input="hunter2")
    yield fresh.json("key", "list", by="carol")
    for entry in pwd.getpwall():
        if entry.pw_name in ("carol", "caro"):
            sandbox.run("userdel", "--force", entry.pw_name)
    subprocess.run(["groupdel", "carol"], capture_output=True)


@pytest.mark.parametrize(
    "change, name, told",
    [("--uid=7200", "carol", "the old uid 7100"), ("--login=caro", "caro", "the old name carol")],
)
def test_after_usermod_the_user_is_told_and_root_moves_everything_over(fresh, carol, change, name, told):
    sandbox.usermod(change, "carol")
    assert told in fresh.ctl("status", by=name).stdout
    assert f"sudo biodctl reassign {name}" in findings(fresh, "account", by=name)[0]["remedy"]
    fresh.ctl("reassign", name, by=name, expect=1)
    fresh.ctl("reassign", name)
    assert fresh.ctl("secret", "get", "vault", by=name, touches=["one"]).stdout == "hunter2"
    assert (fresh.json("key", "list", by=name), findings(fresh, "account", by=name)) == (carol, [])
    assert "user_reassigned" in fresh.events() and "security_alert_tampering" not in fresh.events()
    fresh.ctl("reassign", name, expect=1)


def test_moving_over_keeps_passkeys_on_though_both_accounts_have_chosen(fresh, carol):
    fresh.ctl("passkey", "enable", by="carol")
    sandbox.usermod("--uid=7200", "carol")
    fresh.ctl("passkey", "disable", by="carol")
    fresh.ctl("reassign", "carol")
    assert fresh.status("carol")["passkeyDevice"]


def test_moving_over_replaces_nothing_unasked(fresh, carol):
    sandbox.usermod("--uid=7200", "--login=caro", "carol")
    assert "7100:carol" in fresh.ctl("reassign", "caro", expect=1).stderr
    fresh.enroll("caro", finger="two")
    assert store(fresh, "vault", "caro") == store(fresh, "other", "caro") == "yes"
    moving = ["reassign", "caro", "--from", "7100:carol"]
    assert "secret called vault" in fresh.ctl(*moving, "--yes", expect=1).stderr
    fresh.ctl("secret", "delete", "vault", by="caro")
    assert "are replaced" in fresh.ctl(*moving, expect=1).stderr
    assert finger_login(fresh, user="caro", touch="two") == pam.SUCCESS
    fresh.ctl(*moving, "--yes")
    assert names(fresh, "caro") == ["other", "vault"]
    assert finger_login(fresh, user="caro", touch="one") == pam.SUCCESS


def test_the_records_of_an_account_that_exists_are_not_moved(biod):
    biod.ctl("reassign", "bob", "--from", f"{pwd.getpwnam('alice').pw_uid}:alice", "--yes", expect=1)
    assert biod.status("bob")["fingers"] == []


@pytest.fixture
def leftovers(make_daemon, folder):
    """A daemon for which /var/lib/fprint has prints of alice and bob. Only alice's finger is enrolled."""
    prints = folder / "lib/fprint"
    for user in "alice", "bob":
        (prints / user / "virtual_device/0").mkdir(parents=True)
        (prints / user / "virtual_device/0/7").write_text("a print")
    daemon = make_daemon("device")
    daemon.wrapper = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'mount --bind {prints.parent} /var/lib && exec "$@"',
        "sh",
    ]
    daemon.start().enroll()
    return daemon, lambda: sorted(os.listdir(prints))


def test_the_doctor_names_fprintds_prints_and_one_command_removes_them_after_asking(leftovers):
    daemon, users = leftovers
    [finding] = findings(daemon, "prints")
    assert "of alice are still in /var/lib/fprint" in finding["message"]
    command = finding["remedy"].split()[-1]
    daemon.ctl(command, "--yes", by="alice", expect=1)
    assert "does not have these: bob right-index-finger." in daemon.ctl(command, expect=1).stderr
    assert users() == ["alice", "bob"]
    daemon.ctl(command, "--yes")
    assert (users(), findings(daemon, "prints")) == ([], [])
    assert finger_login(daemon) == pam.SUCCESS


def test_what_a_driver_keeps_in_fprintds_folder_is_not_taken_for_prints(leftovers, folder):
    daemon, users = leftovers
    (folder / "lib/fprint/goodix/27c6/serial").mkdir(parents=True)
    (folder / "lib/fprint/goodix/27c6/serial/pairing").write_text("a key")
    daemon.ctl("remove-fprintd-prints", "--yes")
    assert users() == ["goodix"]


def test_forgetting_a_user_removes_their_prints_from_fprintds_folder_and_nobody_elses(leftovers):
    daemon, users = leftovers
    for name in "..", ".", "bob/..", "bob/virtual_device":
        daemon.ctl("forget", name)
    assert users() == ["alice", "bob"]
    daemon.ctl("forget", by="alice", input="correct horse\n")
    assert users() == ["bob"]
    assert daemon.ctl("forget", "bob").stdout == "Forgot bob.\n" and users() == []
