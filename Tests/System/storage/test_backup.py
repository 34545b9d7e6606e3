"""One file moves everything to another machine, and a bad one changes nothing."""

import base64
import json
import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pytest
from support import pam, sandbox
from support.backups import PHRASE, assert_whole, back_up, fill
from support.daemon import finish, messages, outcome
from support.desktop import finger_login
from support.history import replace_audit_log
from support.memory import peak_memory
from support.reader import must_connect
from support.tpm import use
from support.waiting import eventually


@pytest.mark.parametrize(
    "source_has_tpm, target_has_tpm", [(False, False), (True, False), (False, True), (True, True)]
)
def test_everything_moves_with_or_without_a_tpm(fresh, make_other, tpm, source_has_tpm, target_has_tpm):
    if source_has_tpm:
        use(fresh, tpm.device)
        fresh.ctl("recovery-key", "save")
    keys = fill(fresh)
    file = back_up(fresh)
    content, events = file.read_bytes(), fresh.json("audit")
    assert content.startswith(b"biod backup 1\n") and file.stat().st_mode & 0o077 == 0
    assert [word for word in (b"alice", b"vault", b"SQLite") if word in content] == []
    tpm.replace()
    other = make_other("device")
    use(other, tpm.device if target_has_tpm else "none")
    restored = other.ctl("restore", file, input="cafe\u0301 otter quince lantern\r\n")
    assert restored.stdout == "Restored the backup.\n"
    assert other.status()["masterKey"] == ("tpm" if target_has_tpm else "file")
    assert other.json("audit")[:-1] == events and other.events()[-1] == "backup_restored"
    assert_whole(other, keys)
    other.kill()
    assert_whole(other.start(), keys)
    assert [path.name for path in other.state.iterdir() if path.is_dir()] == []


def test_a_bad_backup_changes_nothing_and_says_why(fresh):
    keys = fill(fresh)
    good, dice = back_up(fresh).read_bytes(), random.Random(12)
    place = dice.randrange(1000, len(good))
    cases = [
        ("passphrase is wrong", good, "wrong\n"),
        ("cut short", good[:20], PHRASE),
        ("cut short", good[:place], PHRASE),
        ("cut short", good[:-21], PHRASE),  # All but the last message.
        ("was changed", good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :], PHRASE),
        ("was changed", good + b"\0", PHRASE),
        ("later version", good.replace(b" 1\n", b" 2\n", 1), PHRASE),
        ("not a biod backup", b"", PHRASE),
        ("not a biod backup", dice.randbytes(500), PHRASE),
    ]
    fresh.wait_until_idle()
    before = fresh.files(), sorted(os.listdir(fresh.state))
    for cause, content, phrase in cases:
        (fresh.folder / "bad").write_bytes(content)
        assert cause in fresh.ctl("restore", fresh.folder / "bad", "--yes", input=phrase, expect=1).stderr
        assert (fresh.files(), sorted(os.listdir(fresh.state))) == before
    assert_whole(fresh, keys)


def test_only_root_backs_up_or_restores(biod):
    (file := back_up(biod)).chmod(0o644)
    for words in (
        ["backup", "/run/alice/backup"],
        ["restore", file, "--yes"],
        ["recovery-key", "restore", file],
    ):
        assert "Only root" in biod.ctl(*words, by="alice", input=PHRASE, expect=1).stderr
    assert "ordinary file" in biod.ctl("restore", "/dev/zero", "--yes", input=PHRASE, expect=2).stderr
    assert "empty" in biod.ctl("backup", biod.folder / "other", input="\n", expect=2).stderr


def test_restoring_over_a_store_asks_first_and_keeps_it_aside(fresh, make_other):
    keys = fill(fresh)
    file, other = back_up(fresh), make_other("device").start()
    other.enroll("bob", finger="two")
    other.ctl("key", "create", "app", "--reuse", "300", by="bob")
    signing = ["sign", "--key", "app", "--audience", "a", "n"]
    other.ctl(*signing, by="bob", touches=["two"])
    assert "add --yes" in other.ctl("restore", file, input=PHRASE, expect=1).stderr
    terminal = other.on_terminal(f"biodctl restore {file}", by=None)
    terminal.expect_exact("[y/N]")
    terminal.sendline("y")
    terminal.expect_exact("Passphrase: ")
    terminal.send(PHRASE)
    terminal.expect(r"(?s)\[#{20}\].*kept in (\S+)\.\r")
    assert "otter" not in terminal.before
    assert_whole(other, keys)
    other.ctl(*signing, by="bob", expect=1)
    kept = make_other("device")
    shutil.copytree(terminal.match[1], kept.state)
    assert finger_login(kept.start(), user="bob", touch="two") == pam.SUCCESS


@pytest.mark.parametrize("lost", ["biod.db", "master.key", "its bytes"])
def test_a_daemon_that_serves_nothing_takes_a_backup(fresh, lost):
    keys = fill(fresh)
    file = back_up(fresh)
    fresh.stop()
    (fresh.state / "biod.db").write_text("junk") if lost == "its bytes" else (fresh.state / lost).unlink()
    fresh.start().ctl("restore", file, input=PHRASE, expect=1)
    assert fresh.json("restore", file, "--yes", input=PHRASE)["keptAside"]
    assert_whole(fresh, keys)


def test_users_keep_their_things_whatever_their_uids_and_nobody_inherits_a_past_accounts(
    fresh, make_other, set_uids
):
    set_uids(carol=7002)
    fresh.enroll("carol", finger="an-earlier-carol")
    set_uids(carol=7001, dave=7002)
    keys = {user: fill(fresh, user) for user in ("carol", "dave")}
    file, other = back_up(fresh), make_other("device").start()
    set_uids(carol=7002, dave=None)
    said = other.ctl("restore", file, input=PHRASE).stdout
    assert "carol has the uid 7002 here" in said and "no account dave here" in said
    assert_whole(other, keys["carol"], "carol")
    other.ctl("verify", "--with", "finger", by="carol", touches=["an-earlier-carol"] * 3, expect=1)
    set_uids(dave=7001)
    other.ctl("reassign", "dave")
    assert_whole(other, keys["dave"], "dave")


def test_an_account_made_after_the_restore_inherits_no_past_accounts_passcode(fresh, make_other, set_uids):
    set_uids(carol=7001)
    fresh.set_passcode("carol")
    set_uids(carol=None)
    (other := make_other().start()).ctl("restore", back_up(fresh), input=PHRASE)
    set_uids(carol=7001)
    other.ctl("verify", "--with", "passcode", by="carol", input="271828\n", expect=1)


def test_a_backup_never_takes_the_place_of_the_stores_files_or_of_a_link(biod):
    (biod.state / "below").mkdir()
    (biod.folder / "alias").symlink_to(biod.state / "below")
    for name in "master.key", "biod.db", "below/backup", "../alias/backup":
        said = biod.ctl("backup", biod.state / name, "--yes", input=PHRASE, expect=2).stderr
        assert "Choose another place" in said
    (target := biod.folder / "target").touch()
    (biod.folder / "backup").symlink_to(target)
    back_up(biod, "--yes")
    assert target.read_bytes().startswith(b"biod backup")
    biod.restart()
    assert finger_login(biod) == pam.SUCCESS


def test_under_nohup_a_backup_outlasts_the_hangup(biod):
    command = ["nohup", sandbox.BIN / "biodctl", "backup", biod.folder / "backup"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        command, env=biod.client_environment | {"PATH": "/usr/bin"}, text=True, **pipes
    ) as process:
        print(PHRASE, end="", file=process.stdin, flush=True)
        assert "Copying" in process.stderr.readline()
        process.send_signal(signal.SIGHUP)
        assert "Saved" in process.communicate()[0]


def test_a_restore_changes_nothing_if_the_store_opens_while_it_waits(fresh, tpm):
    keys = fill(fresh)
    use(fresh, tpm.device)
    file = back_up(fresh)
    tpm.reboot()
    fresh.ctl("rotate-master-key")
    tpm.stop()
    fresh.restart()
    fresh.ctl("status", expect=3)
    tpm.start()
    tpm.process.send_signal(signal.SIGSTOP)
    eventually(lambda: fresh.ctl("status", expect=3) and len(fresh.children()) > 1, "a retry", interval=0.1)
    call = {"method": "org.biod.RestoreBackup", "parameters": {"passphrase": PHRASE[:-1], "invalidate": True}}
    with must_connect(fresh.runtime / "biod.sock") as connection, file.open() as opened:
        socket.send_fds(connection, [json.dumps(call).encode() + b"\0"], [opened.fileno()])
        fresh.ctl("status", expect=3)
        tpm.process.send_signal(signal.SIGCONT)
        assert "opened meanwhile" in str(next(messages(connection)))
    assert_whole(fresh, keys)


@pytest.mark.parametrize(
    "source, target, reason",
    [
        ("device", "device_storage", "is not here"),
        ("device_storage", "device_storage", "not on this reader's chip"),
        ("device_storage", "device_storage_no_list", "only if this is that same reader"),
        ("device_storage", None, None),
    ],
)
def test_it_says_which_fingers_must_be_enrolled_again(make_daemon, make_other, source, target, reason):
    daemon = make_daemon(source).start()
    daemon.enroll()
    file, other = back_up(daemon), make_other(target).start() if target else daemon
    said = other.ctl("restore", file, "--yes", input=PHRASE).stdout
    lines = [line for line in said.splitlines() if "alice right-index-finger" in line]
    assert [reason in line for line in lines] == [True] * bool(reason)
    other.enroll(finger="two")


@pytest.mark.parametrize("ending", ["full disk", "ctrl-c", "daemon killed"])
def test_a_backup_is_written_whole_or_not_at_all(biod, ending):
    disk = biod.folder / "disk"
    disk.mkdir()
    sandbox.run(
        "mount", "-t", "tmpfs", "-o", f"size={'16k' if ending == 'full disk' else '1m'}", "tmpfs", disk
    )
    try:
        (disk / "backup").write_text("the last one")
        assert "add --yes" in biod.ctl("backup", disk / "backup", input=PHRASE, expect=1).stderr
        # The daemon's last step is to remove its copy, and it stops there until the test goes on.
        with biod.injecting(*[] if ending == "full disk" else ["rmdir:delay_enter=60s"], threads=True):
            backup = biod.begin("backup", disk / "backup", "--yes", input=PHRASE)
            assert "Copying" in backup.stderr.readline()
            if ending == "ctrl-c":
                backup.send_signal(signal.SIGINT)
            elif ending == "daemon killed":
                biod.process.kill()
            else:
                backup.wait()
        assert finish(backup).returncode != 0
        assert {path.name: path.read_text() for path in disk.iterdir()} == {"backup": "the last one"}
    finally:
        sandbox.run("umount", "--lazy", disk)
    if ending == "daemon killed":
        biod.kill()
        biod.start()
    eventually(lambda: not (biod.state / "scratch").exists(), "the copy to be removed")
    assert finger_login(biod) == pam.SUCCESS


def test_what_is_stored_during_a_backup_is_served_and_the_backup_is_of_one_moment(biod, make_other):
    backup, stored = biod.begin("backup", biod.folder / "backup", input=PHRASE), []
    with biod.varlink() as call:
        while backup.poll() is None:
            stored.append(f"{len(stored):06}")
            assert outcome(call("SetSecret", name=stored[-1], policy="open", value="")) == "yes"
            assert outcome(call("Verify", user="alice", touch="one")) == "yes"
    assert finish(backup).returncode == 0
    other = make_other("device").start()
    other.ctl("restore", biod.folder / "backup", input=PHRASE)
    other.ctl("audit", "verify")
    names = [secret["name"] for secret in other.json("secret", "list")]
    assert names == stored[: len(names)] and len(names) < len(stored)


def peak_during(daemon, command):
    process = daemon.begin(command, daemon.folder / "backup", "--yes", input=PHRASE)
    assert 10 <= process.stderr.read().count("KiB") <= 21 and finish(process).returncode == 0
    return peak_memory(daemon)


@pytest.mark.release_build
def test_a_large_store_takes_the_memory_of_a_small_one(fresh):
    peaks, value = [], base64.b64encode(bytes(1 << 20)).decode()
    for count in 1, 40:
        fresh.stop()
        replace_audit_log(fresh, ((time, "login_succeeded", "alice") for time in range(count * 1000)))
        with fresh.start().varlink() as call:
            for name in range(count):
                call("SetSecret", name=str(name), policy="open", value=value)
        fresh.restart()
        peaks.append(max(peak_during(fresh, command) for command in ("backup", "restore")))
    assert peaks[1] - peaks[0] < 10 and peaks[1] < 200  # Argon2id's 256 MiB are another process's.


@pytest.mark.parametrize(
    "guessable", ["a", "Password1234!", "biodbackup", "ｐａｓｓｗｏｒｄ１２３", "ab" * 200]
)
def test_a_guessable_passphrase_is_refused_and_a_good_one_offered(fresh, guessable):
    file = fresh.folder / "backup"
    said = fresh.ctl("backup", file, input=guessable + "\n", expect=1).stderr
    assert "too easy to guess" in said and list(fresh.folder.glob("backup*")) == []
    fresh.ctl("backup", file, input=said.split()[-1] + "\n")


def test_at_a_terminal_a_passphrase_is_offered_and_a_guessable_one_gets_another_try(fresh):
    terminal = fresh.on_terminal(f"biodctl backup {fresh.folder}/backup", by=None)
    terminal.expect(r"write down and type: (\S+)\r")
    for typed in "a", terminal.match[1]:
        for prompt in "Passphrase for the backup: ", "Repeat it: ":
            terminal.expect_exact(prompt)
            terminal.sendline(typed)
    terminal.expect_exact("Saved the backup")


def test_a_byte_order_mark_is_no_part_of_a_passphrase_or_a_recovery_key(biod):
    file, key = biod.folder / "backup", biod.folder / "key"
    biod.ctl("backup", file, input="\ufeff" + PHRASE)
    for typed in PHRASE, "\ufeff" + PHRASE:
        biod.ctl("recovery-key", "restore", file, input=typed)
    key.write_text("\ufeff" + biod.ctl("recovery-key", "save").stdout)
    biod.ctl("recovery-key", "restore", key)
    biod.ctl("recovery-key", "restore", input=key.read_text())


@pytest.mark.parametrize("command", ["backup", "recovery-key save"])
@pytest.mark.parametrize("variable", ["SUDO_USER", "PKEXEC_UID"])
def test_the_file_belongs_to_whoever_asked(fresh, monkeypatch, command, variable):
    uid, file = pwd.getpwnam("alice").pw_uid, fresh.folder / "saved"
    monkeypatch.setenv(variable, {"SUDO_USER": "alice", "PKEXEC_UID": str(uid)}[variable])
    fresh.ctl(*command.split(), file, input=PHRASE)
    assert (file.stat().st_uid, file.stat().st_mode & 0o777) == (uid, 0o600)


def backup_finding(daemon):
    findings = json.loads(finish(daemon.begin("doctor", "--json", by="alice")).stdout)
    return next((finding for finding in findings if finding["subject"] == "backup"), None)


def test_status_and_doctor_say_when_the_last_backup_was_and_what_it_lacks(biod, make_other):
    assert backup_finding(biod) is None
    biod.ctl("key", "create", "first", by="alice")
    biod.ctl("backup", biod.folder / "nowhere/backup", input=PHRASE, expect=1)
    finding = backup_finding(biod)
    assert "would lose 1 key" in finding["message"] and "biodctl backup" in finding["remedy"]
    file, date = back_up(biod), biod.status()["lastBackup"]
    assert abs(datetime.fromisoformat(date).timestamp() - file.stat().st_mtime) < 60
    biod.ctl("rotate-master-key")
    assert "nothing since" in backup_finding(biod)["message"] and "remedy" not in backup_finding(biod)
    biod.ctl("key", "delete", "first", by="alice", touches=["one"])
    for name in "second", "third":
        biod.ctl("key", "create", name, by="alice")
    biod.ctl("secret", "set", "mail", by="alice", input="x")
    finding = backup_finding(biod)
    assert "has made 2 keys, 1 secret since" in finding["message"] and "biodctl backup" in finding["remedy"]
    assert finding["message"] in biod.ctl("status", by="alice").stdout
    assert "Users have made 2 keys, 1 secret since" in biod.ctl("status").stdout
    assert "Leave out --user" in biod.ctl("backup", file, "--user", "alice", expect=2).stderr
    (other := make_other().start()).ctl("restore", file, input=PHRASE)
    assert (
        other.status()["lastBackup"][:15] == date[:15] and "nothing since" in backup_finding(other)["message"]
    )


def test_a_user_who_is_forgotten_during_a_backup_is_in_it_as_they_were(fresh, make_other):
    keys = fill(fresh)
    copy = fresh.state / "scratch/biod.db"
    # The daemon stops after its first write to the copy, until the test goes on.
    with fresh.injecting("pwrite64:delay_exit=60s", threads=True, path=copy):
        backup = fresh.begin("backup", fresh.folder / "backup", input=PHRASE)
        eventually(lambda: copy.exists() and copy.stat().st_size, "the copy")
        fresh.ctl("forget", "alice")
    assert finish(backup).returncode == 0
    (other := make_other("device").start()).ctl("restore", fresh.folder / "backup", input=PHRASE)
    assert_whole(other, keys)


@pytest.mark.parametrize("call", ["read", "close"])
def test_a_login_is_served_while_a_file_that_was_sent_blocks(biod, call):
    file = back_up(biod)
    message = {"method": "org.biod.RestoreBackup", "parameters": {}}
    with biod.injecting(f"{call}:delay_enter=60s", threads=True, path=file):
        with must_connect(biod.runtime / "biod.sock") as connection, file.open() as opened:
            socket.send_fds(connection, [json.dumps(message).encode() + b"\0"], [opened.fileno()])
            if call == "close":
                assert outcome(next(messages(connection))) == "WouldInvalidate"
            assert finger_login(biod) == pam.SUCCESS


def test_the_daemon_is_never_given_the_users_file(biod):
    """Each child that it starts would close the file, and the daemon would wait for that."""
    file, held = biod.folder / "backup", set()

    def look(_):
        for link in Path(f"/proc/{biod.process.pid}/fd").iterdir():
            with suppress(OSError):
                held.add(os.readlink(link))

    for words in ["backup", file], ["restore", file, "--yes"]:
        biod.ctl(*words, input=PHRASE, hear=look)
    assert held and [path for path in held if path.startswith(str(file))] == []
