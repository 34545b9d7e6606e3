"""When an account goes, its ways in are revoked, and its items are kept for root to hand on."""

import os
import subprocess
from pathlib import Path

import pytest
from support import pam, sandbox
from support.backups import PHRASE, back_up
from support.daemon import finish
from support.desktop import finger_login
from support.waiting import eventually

PASSWD = Path("/etc/passwd")


@pytest.fixture
def carol(fresh, set_uids):
    """She has every way in, and these keys."""
    set_uids(carol=7001)
    sandbox.run("chpasswd", input="carol:her password", text=True)
    fresh.enroll("carol")
    fresh.set_passcode("carol")
    fresh.ctl("keyring", "set", "finger", by="carol", input="her password\n")
    fresh.ctl("key", "create", "github", "--for", "ssh", by="carol")
    for policy in "open", "finger":
        fresh.ctl("secret", "set", policy, "--policy", policy, by="carol", input="hunter2")
    return fresh.json("key", "list", by="carol")


def userdel(daemon):
    """As userdel does it, with the package's hook. Returns what that said."""
    hook = (sandbox.PROJECT / "packaging/userdel-hook").read_text().replace("@BINDIR@", str(daemon.programs))
    sandbox.run("userdel", "--force", "carol")  # A test beside this one may have a process of that uid.
    environment = daemon.client_environment | {"SUBJECT": "carol"}
    return subprocess.check_output(["sh", "-c", hook], env=environment, text=True)


def is_retired(daemon):
    return not daemon.sql("SELECT 1 FROM sealed WHERE user = 'carol' AND uid = '7001'")


def ways_in(daemon, user="carol"):
    status = daemon.status(user)
    return status["fingers"], status["passcode"], status["keyring"]


def items(daemon, user="carol"):
    return daemon.json("key", "list", "--user", user), len(daemon.json("secret", "list", "--user", user))


@pytest.mark.parametrize("how", ["with the hook", "without it", "while biod is down"])
def test_a_namesake_gets_nothing_until_root_hands_on_the_items(fresh, carol, set_uids, how):
    if how == "with the hook":
        assert "biodctl forget carol --from 7001~1:carol" in userdel(fresh)
        assert fresh.sql("SELECT 1 FROM sealed WHERE kind IN ('credential', 'keyring')") == []
    elif how == "while biod is down":
        fresh.stop()
        set_uids(carol=None)
        fresh.start()
    set_uids(carol=7001)
    eventually(lambda: is_retired(fresh), "the account to be missed")
    assert (ways_in(fresh), items(fresh)) == (([], False, "off"), ([], 0))
    assert [event["type"] for event in fresh.json("audit", by="carol")] == ["user_forgotten"]
    fresh.ctl("forget", by="carol", input="her password\n", expect=1)
    sandbox.run("chpasswd", input="carol:another", text=True)
    fresh.ctl("forget", by="carol", input="another\n")
    fresh.ctl("rotate-master-key")
    assert "sudo biodctl reassign carol" in fresh.ctl("status", by="carol").stdout
    if how != "with the hook":
        assert "for good: secret finger" in fresh.ctl("reassign", "carol", expect=1).stderr
    fresh.ctl("reassign", "carol", *["--yes"] * (how != "with the hook"))
    assert (ways_in(fresh), items(fresh)) == (([], False, "off"), (carol, 2))
    assert fresh.ctl("secret", "get", "open", by="carol").stdout == "hunter2"
    assert "invalidated" in fresh.ctl("secret", "get", "finger", by="carol", expect=1).stderr
    assert "security_alert_tampering" not in fresh.events()


def test_an_heir_keeps_their_own_finger_which_releases_none_of_the_finger_items(fresh, carol):
    fresh.enroll("bob", finger="two")
    userdel(fresh)
    handing_on = ["reassign", "bob", "--from", "7001:carol"]
    assert "unusable for good: secret finger" in fresh.ctl(*handing_on, expect=1).stderr
    fresh.ctl(*handing_on, "--yes")
    assert items(fresh, "bob") == (carol, 2)
    assert "invalidated" in fresh.ctl("secret", "get", "finger", by="bob", expect=1).stderr
    assert finger_login(fresh, user="bob", touch="two") == pam.SUCCESS


def test_a_deleted_users_finger_does_not_log_in_an_heir_though_the_hook_did_not_run(fresh, carol, set_uids):
    set_uids(carol=None)
    eventually(lambda: is_retired(fresh), "the account to be missed")
    set_uids(dave=7001)
    fresh.ctl("reassign", "dave", "--from", "7001:carol", "--yes")
    assert (ways_in(fresh, "dave"), items(fresh, "dave")) == (([], False, "off"), (carol, 2))


def test_an_account_that_left_passwd_by_mistake_loses_nothing(fresh, carol):
    whole = PASSWD.read_text()
    try:
        PASSWD.write_text(without_carol(whole))
        eventually(lambda: is_retired(fresh), "the account to be missed")
    finally:
        PASSWD.write_text(whole)
    assert "--keep-fingers" in fresh.ctl("reassign", "carol", expect=1).stderr
    fresh.ctl("reassign", "carol", "--keep-fingers")
    assert ways_in(fresh) == (["right-index-finger"], True, "finger")
    assert fresh.ctl("secret", "get", "finger", by="carol", touches=["one"]).stdout == "hunter2"
    assert fresh.sql("SELECT 1 FROM sealed WHERE kind = 'revocation'") == []


def test_an_account_that_goes_while_the_disk_is_full_is_revoked_when_a_namesake_comes(fresh, carol):
    whole = PASSWD.read_text()
    try:
        with fresh.injecting("pwrite64:error=ENOSPC"):
            replace_passwd(without_carol(whole))
            eventually(lambda: "cannot follow the local accounts" in fresh.log.read_text(), "a check to fail")
    finally:
        replace_passwd(whole)
    eventually(lambda: is_retired(fresh), "the account to be missed")
    assert ways_in(fresh) == ([], False, "off")


def test_an_enrolment_that_outlasts_its_account_saves_no_finger(fresh, set_uids):
    set_uids(carol=7001)
    enrolment = fresh.begin("enroll", "right-index", "--user", "carol")
    fresh.reader.touch("one")
    userdel(fresh)
    for _ in range(5):  # The other four stages, and the confirmation.
        fresh.reader.touch("one")
    assert "has changed" in finish(enrolment).stderr
    set_uids(carol=7001)
    assert ways_in(fresh)[0] == []


@pytest.mark.parametrize("uid", [7001, 7002])
def test_a_restore_gives_a_namesake_nothing_of_an_account_that_was_deleted_since(fresh, carol, set_uids, uid):
    file = back_up(fresh)
    userdel(fresh)
    set_uids(carol=uid)
    for _ in range(2):
        assert "carol went after this backup" in fresh.ctl("restore", file, "--yes", input=PHRASE).stdout
        assert (ways_in(fresh), items(fresh)) == (([], False, "off"), ([], 0))
    fresh.ctl("reassign", "carol", "--keep-fingers")
    assert fresh.ctl("secret", "get", "finger", by="carol", touches=["one"]).stdout == "hunter2"


def test_a_restore_undoes_forget(fresh, carol):
    file = back_up(fresh)
    fresh.ctl("forget", "carol")
    fresh.ctl("restore", file, "--yes", input=PHRASE)
    assert finger_login(fresh, user="carol") == pam.SUCCESS


def test_a_user_who_was_renamed_after_a_backup_gets_their_fingers_from_it(fresh, carol):
    file = back_up(fresh)
    sandbox.usermod("--login", "dave", "carol")
    eventually(lambda: is_retired(fresh), "the account to be missed")
    fresh.ctl("restore", file, "--yes", input=PHRASE)
    fresh.ctl("reassign", "dave")
    assert finger_login(fresh, user="dave") == pam.SUCCESS
    sandbox.usermod("--login", "carol", "dave")


def test_at_a_terminal_forget_asks_root_too(fresh, carol):
    terminal = fresh.on_terminal("biodctl forget carol", by=None)
    terminal.expect("any past account of that name")
    terminal.sendline("n")
    terminal.expect("Nothing was changed")
    assert items(fresh) == (carol, 2)


def test_only_forget_destroys_the_items_of_one_past_account_or_of_all(fresh, carol, set_uids):
    for name in "second", "third":
        userdel(fresh)
        set_uids(carol=7001)
        fresh.ctl("key", "create", name, by="carol")
    assert "7001~1:carol, 7001~2:carol" in fresh.ctl("reassign", "carol", expect=1).stderr
    fresh.ctl("forget", "carol", "--from", "7001~1:carol")
    fresh.ctl("reassign", "carol")
    assert [key["name"] for key in items(fresh)[0]] == ["second", "third"]
    userdel(fresh)
    fresh.ctl("forget", "carol")
    assert fresh.sql("SELECT * FROM sealed") == []


def test_a_user_who_had_only_a_finger_leaves_nothing(fresh, set_uids):
    set_uids(carol=7001)
    fresh.enroll("carol")
    fresh.ctl("passkey", "enable", by="carol")
    assert (userdel(fresh), fresh.sql("SELECT * FROM sealed")) == ("", [])


def replace_passwd(text):
    (draft := PASSWD.with_name("passwd.draft")).write_text(text)
    os.replace(draft, PASSWD)


def without_carol(text):
    return "".join(line for line in text.splitlines(True) if not line.startswith("carol:"))


@pytest.mark.parametrize(
    "change", [lambda text: "", lambda text: without_carol(text)[:-3], lambda text: "x:x:9:9:::\n"]
)
def test_a_passwd_file_that_is_not_whole_is_no_deletion(fresh, carol, set_uids, change):
    whole = PASSWD.read_text()
    try:
        PASSWD.write_text(change(whole))
        fresh.restart()
    finally:
        PASSWD.write_text(whole)
    wait_for_a_check(fresh, set_uids)
    assert finger_login(fresh, user="carol") == pam.SUCCESS


def wait_for_a_check(daemon, set_uids):
    """Checks are made in order, so all earlier ones have ended once a new account has been seen."""
    set_uids(dave=7002)
    eventually(lambda: daemon.sql("SELECT 1 FROM local_account WHERE name = 'dave'"), "a check")


@pytest.fixture
def directory():
    """Puts a user in a second source of the user database, or with None takes that source away."""
    switch, folder = Path("/etc/nsswitch.conf"), Path("/run/userdb")
    original = switch.read_text()
    switch.write_text("passwd: files systemd\ngroup: files\nshadow: files\n")
    folder.mkdir()

    def serve(name):
        for path in folder.iterdir():
            path.unlink()
        if name:
            (folder / f"{name}.user").write_text(f'{{"userName": "{name}", "uid": 7001, "gid": 7001}}')
            (folder / "7001.user").symlink_to(f"{name}.user")

    yield serve
    serve(None)
    folder.rmdir()
    switch.write_text(original)


def test_an_account_that_moves_to_a_directory_outlasts_that_directorys_outage(
    directory, fresh, carol, set_uids
):
    directory("carol")
    whole = PASSWD.read_text()
    replace_passwd(without_carol(whole))
    try:
        if subprocess.run(["getent", "passwd", "carol"], capture_output=True).returncode:
            pytest.skip("needs libnss-systemd")
        eventually(lambda: not fresh.sql("SELECT 1 FROM local_account WHERE name = 'carol'"), "a check")
        directory(None)
        fresh.restart()
        wait_for_a_check(fresh, set_uids)
        directory("carol")
        assert ways_in(fresh)[:2] == (["right-index-finger"], True)
    finally:
        set_uids(dave=None)
        PASSWD.write_text(whole)


def test_a_backup_that_was_made_in_an_outage_does_not_mix_a_names_two_uids(
    directory, fresh, carol, make_other
):
    sandbox.usermod("--uid", "7002", "carol")
    fresh.enroll("carol", finger="two")
    Path("/etc/nsswitch.conf").write_text("passwd: systemd files\ngroup: files\nshadow: files\n")
    if subprocess.run(["getent", "-s", "systemd", "passwd", "root"], capture_output=True).returncode:
        pytest.skip("needs libnss-systemd")
    with fresh.injecting("openat:error=EIO", threads=True, path=PASSWD):
        file = back_up(fresh)
    (other := make_other("device").start()).ctl("restore", file, input=PHRASE)
    assert finger_login(other, user="carol", touch="two") == pam.SUCCESS
    assert "the old uid 7001" in other.ctl("status", by="carol").stdout


def test_an_account_that_a_restore_has_yet_to_meet_is_not_taken_for_deleted(
    fresh, carol, set_uids, make_other
):
    file = back_up(fresh)
    set_uids(carol=None)
    (other := make_other("device").start()).ctl("restore", file, input=PHRASE)
    other.restart()
    wait_for_a_check(other, set_uids)
    set_uids(carol=7001)
    assert finger_login(other, user="carol") == pam.SUCCESS


def test_a_renamed_user_gets_everything_back_after_a_restore(fresh, carol, make_other):
    sandbox.usermod("--login", "dave", "carol")
    (other := make_other("device").start()).ctl("restore", back_up(fresh), input=PHRASE)
    assert "the old name carol" in other.ctl("status", by="dave").stdout
    other.ctl("reassign", "dave")
    assert other.ctl("secret", "get", "finger", by="dave", touches=["one"]).stdout == "hunter2"
    sandbox.usermod("--login", "carol", "dave")


def test_when_both_have_a_keyring_choice_the_later_one_stays(fresh, carol):
    sandbox.usermod("--uid", "7002", "carol")
    fresh.ctl("keyring", "set", "password", by="carol")
    fresh.ctl("reassign", "carol")
    assert ways_in(fresh) == (["right-index-finger"], True, "password")
