"""The master key: in a TPM (swtpm), recovered, rotated, and in memory."""

import base64
import signal
from pathlib import Path

import pytest
from support import pam, sandbox
from support.backups import PHRASE
from support.daemon import finish
from support.history import add_records, records_under, replace_audit_log, seal_entry, seal_link
from support.reader import connect
from support.tpm import use
from support.waiting import eventually


def fill(daemon):
    daemon.set_passcode()
    daemon.ctl("secret", "set", "mail", "--policy", "finger", by="alice", input="hunter2")
    return daemon.json("key", "list", by="alice")


def assert_whole(daemon, keys):
    assert daemon.ctl("secret", "get", "mail", by="alice", touches=["one"]).stdout == "hunter2"
    daemon.ctl("verify", "--with", "passcode", by="alice", input="271828\n")
    assert daemon.json("key", "list", by="alice") == keys
    daemon.ctl("audit", "verify")
    assert "security_alert_tampering" not in daemon.events()


def raw_key(daemon):
    return base64.b64decode(daemon.ctl("recovery-key", "save").stdout)


def test_without_a_tpm_the_key_is_a_private_file_and_status_says_so(biod):
    assert biod.status()["masterKey"] == "file"
    assert biod.files()["master.key"] == raw_key(biod)


def test_with_a_tpm_the_disk_gives_up_nothing_and_new_firmware_loses_nothing(make_daemon, tpm):
    daemon = make_daemon("device")
    use(daemon, tpm.device)
    daemon.enroll()
    keys = fill(daemon)
    raw_key(daemon)
    tpm.reboot()  # systemd-creds leaves a session open, and here no kernel closes it.
    daemon.ctl("rotate-master-key")
    assert daemon.status()["masterKey"] == "tpm"
    key = raw_key(daemon)
    assert [name for name, content in daemon.files().items() if key in content] == []
    daemon.stop()
    tpm.reboot()
    for register in [*range(17), 23]:
        sandbox.run("tpm2_pcrextend", "--tcti", tpm.device, f"{register}:sha256={'ab' * 32}")
    assert_whole(daemon.start(), keys)


def test_the_key_moves_into_a_tpm_that_appears_and_not_into_one_that_is_broken(biod, tpm):
    keys = fill(biod)
    use(biod, f"swtpm:path={biod.folder}/nothing")
    raw_key(biod)
    assert biod.status()["masterKey"] == "file" and "did not take" in biod.ctl("status").stdout
    use(biod, tpm.device)
    assert biod.status()["masterKey"] == "tpm"
    assert raw_key(biod) not in biod.files()["master.key"]
    assert_whole(biod, keys)


def advice(daemon):
    return [f for f in daemon.json("doctor", by="alice", expect=1) if f["subject"] == "master key"]


@pytest.mark.parametrize("saving", ["recovery-key save", "backup"])
def test_the_key_moves_into_the_tpm_only_once_it_has_been_saved(make_daemon, tpm, saving):
    daemon = make_daemon("device")
    use(daemon, tpm.device)
    daemon.enroll()
    keys = fill(daemon)
    daemon.ctl(*saving.split(), daemon.folder / "nowhere/file", input=PHRASE, expect=1)
    daemon.restart()
    assert daemon.status()["masterKey"] == "file"
    [finding] = advice(daemon)
    assert f"biodctl {saving} FILE" in finding["message"] in daemon.ctl("status", by="alice").stdout
    assert "sealed by the TPM" in daemon.ctl(*saving.split(), daemon.folder / "saved", input=PHRASE).stdout
    assert (daemon.status()["masterKey"], advice(daemon)) == ("tpm", [])
    daemon.ctl("secret", "set", "later", "--policy", "open", input="made since")
    tpm.replace()
    daemon.restart()
    daemon.ctl("recovery-key", "restore", daemon.folder / "saved", input=PHRASE)
    assert_whole(daemon, keys)
    assert daemon.ctl("secret", "get", "later").stdout == "made since"


def test_a_key_that_an_earlier_version_sealed_stays_so_and_its_owner_is_told(biod, tpm):
    use(biod, tpm.device)
    raw_key(biod)
    biod.sql("DELETE FROM anchor WHERE name = 'key saved'")
    biod.restart()
    [finding] = advice(biod)
    assert biod.status()["masterKey"] == "tpm" and "recovery-key save" in finding["remedy"]
    assert "has not been saved" in biod.ctl("status", by="alice").stdout
    raw_key(biod)
    assert advice(biod) == []


def test_after_rotations_in_the_tpm_the_last_saved_key_is_a_way_back_until_the_next_is_saved(biod, tpm):
    keys = fill(biod)
    use(biod, tpm.device)
    saved = biod.ctl("recovery-key", "save").stdout
    for _ in range(2):
        tpm.reboot()
        biod.ctl("rotate-master-key")
    tpm.replace()
    biod.restart()
    biod.ctl("recovery-key", "restore", input=saved)
    assert_whole(biod, keys)
    assert biod.status()["masterKey"] == "tpm" and advice(biod)
    assert raw_key(biod) != base64.b64decode(saved)
    biod.ctl("recovery-key", "restore", input=saved, expect=1)


def test_on_another_tpm_nothing_is_served_or_changed_until_the_recovery_key(biod, tpm):
    use(biod, tpm.device)
    keys = fill(biod)
    saved = biod.folder / "recovery"
    biod.ctl("recovery-key", "save", saved, by="alice", expect=1)
    biod.ctl("recovery-key", "save", saved)
    biod.ctl("recovery-key", "save", saved, expect=1)
    assert saved.stat().st_mode & 0o077 == 0
    biod.stop()
    before = biod.files()
    tpm.replace()
    said = biod.start().ctl("status", expect=3).stderr
    assert "another machine's" in said and "recovery-key restore" in said
    login = pam.Login(biod, pam.above_unix(biod)).expect("prompt", "Password")
    assert login.type("correct horse").result() == pam.SUCCESS
    biod.ctl("recovery-key", "restore", input=base64.b64encode(bytes(32)).decode(), expect=1)
    biod.ctl("recovery-key", "restore", by="alice", input=saved.read_text(), expect=1)
    assert biod.files() == before
    biod.ctl("recovery-key", "restore", input=f" {saved.read_text().strip()}\r\n")
    assert_whole(biod, keys)
    biod.restart()
    assert biod.status()["masterKey"] == "tpm"


def test_a_tpm_that_is_only_late_needs_no_recovery(biod, tpm):
    use(biod, tpm.device)
    raw_key(biod)
    tpm.stop()
    assert "nothing was changed" in biod.ctl("rotate-master-key", expect=3).stderr
    biod.restart()
    tpm.start()
    eventually(lambda: finish(biod.begin("status")).returncode == 0)


@pytest.fixture
def unsealing(biod, tpm):
    """A daemon that has just started, and whose TPM answers only once the test calls this fixture's value."""
    use(biod, tpm.device)
    biod.set_passcode()
    raw_key(biod)
    biod.stop()
    tpm.reboot()
    pam.stop(tpm.process)
    biod.launch()
    eventually(lambda: connect(biod.runtime / "pam.sock"), "pam.sock").close()
    yield lambda: tpm.process.send_signal(signal.SIGCONT)
    tpm.process.send_signal(signal.SIGCONT)


def waiting_at_sudo(daemon):
    login = pam.Login(daemon, pam.above_unix(daemon))
    said = dict([login.next(), login.next()])  # The prompt is another process's, so either may come first.
    assert "Finger" in said["prompt"] and "starting" in said["info"]
    return login


def test_while_the_tpm_is_slow_the_password_is_taken_and_a_finger_waits_for_it(biod, unsealing):
    beside = waiting_at_sudo(biod)
    prompting = pam.Login(biod, pam.above_unix(biod, "mode=prompt")).expect("prompt", "inger")
    for typing in prompting, waiting_at_sudo(biod):
        assert typing.type("correct horse").result() == pam.SUCCESS
    for user, stack in ("bob", pam.above_unix(biod)), ("alice", pam.above_unix(biod, "mode=finger")):
        other = pam.Login(biod, stack, user=user).expect("prompt", "Password")
        assert other.type(sandbox.PASSWORDS[user]).result() == pam.SUCCESS
    # That took longer than the module waits for a silent daemon.
    unsealing()
    beside.expect("info", "finger")
    biod.reader.touch("one")
    assert beside.result() == pam.SUCCESS


def test_while_the_tpm_is_slow_enter_alone_waits_for_the_finger(biod, unsealing):
    login = pam.Login(biod, pam.alone(biod, "mode=prompt")).expect("prompt", "inger")
    login.type("").expect("info", "starting")
    assert pam.Login(biod, pam.alone(biod, "mode=finger")).result() == pam.AUTHINFO_UNAVAIL
    unsealing()
    login.expect("info", "finger")
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS


def test_an_offer_that_was_made_without_the_key_admits_nobody(biod, tpm, unsealing):
    assert pam.Login(biod, pam.alone(biod), by="bob").result() == pam.AUTHINFO_UNAVAIL
    stack = pam.alone(biod, "mode=passcode")
    late, early = (pam.Login(biod, stack).expect("prompt", "asscode") for _ in range(2))
    assert early.type("271828").expect("info", "until the TPM answers").result() == pam.AUTHINFO_UNAVAIL
    biod.sql("DELETE FROM sealed WHERE name = 'lockout'")
    waiting = waiting_at_sudo(biod)
    unsealing()
    assert "stopped listening" in waiting.next()[1]
    assert waiting.type("correct horse").result() == pam.SUCCESS
    biod.ctl("unlock", by="alice", input="correct horse\n")
    assert late.type("271828").result() == pam.SUCCESS


def test_after_rotation_the_old_key_opens_no_record(biod):
    keys = fill(biod)
    old = biod.files()["master.key"]
    boxes = biod.sql("SELECT box FROM sealed UNION ALL SELECT box FROM anchor")
    biod.ctl("rotate-master-key", by="alice", expect=1)
    biod.ctl("rotate-master-key")
    assert_whole(biod, keys)
    stored = b"".join(biod.files().values())
    assert [box for (box,) in [*boxes, (old,)] if box in stored] == []
    biod.ctl("recovery-key", "restore", input=base64.b64encode(old).decode(), expect=1)
    biod.restart()
    assert_whole(biod, keys)


@pytest.mark.parametrize("digested", [False, True])
def test_a_rotation_rewrites_no_audit_entry(fresh, digested):
    def listing(daemon):
        return finish(daemon.begin("audit")).stdout.splitlines()

    fresh.stop()
    replace_audit_log(fresh, [(time, "login_succeeded", "alice") for time in range(1200)], digested)
    rows, events = fresh.sql("SELECT * FROM audit"), listing(fresh.start())
    for _ in range(2):
        fresh.ctl("rotate-master-key")
    assert fresh.sql("SELECT * FROM audit")[:1200] == rows and listing(fresh)[:1200] == events
    assert len(events) == 1200 and "ALTERED" not in str(events)
    assert fresh.json("audit", "verify") == {"entries": 1202}


def test_an_old_key_can_neither_change_an_entry_nor_add_one(biod):
    old = biod.files()["master.key"]
    biod.ctl("rotate-master-key")
    *_, (*_, before), (*last, box) = biod.sql("SELECT * FROM audit ORDER BY id")
    following = last[0] + 1, *last[1:]
    added = seal_entry(old, b"added", box[-16:], *following)
    biod.sql("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?)", *following, added)
    assert "detail" not in biod.json("audit")[-1]
    biod.sql("DELETE FROM audit WHERE id = ?", following[0])
    biod.ctl("audit", "verify")
    # The key's holder could keep the entry's tag. To the same effect, the head is given the new one.
    changed = seal_entry(old, b"changed", before[-16:], *last)
    biod.sql("UPDATE audit SET box = ? WHERE id = ?", changed, last[0])
    head = seal_link(biod.files()["master.key"], "audit head", last[0], changed[-16:])
    biod.stop()
    biod.sql("REPLACE INTO anchor VALUES (?, ?)", *head)
    assert biod.start().json("audit")[-1]["detail"] == "changed"
    assert "altered at entry 1." in biod.ctl("audit", "verify", expect=1).stderr


@pytest.mark.parametrize("ending", ["none", "hang-up", "kill"])
def test_a_large_store_is_used_during_its_rotation_which_ends_even_if_interrupted(biod, ending):
    keys = fill(biod)
    biod.stop()
    add_records(biod, "alice", 400)
    old = biod.files()["master.key"]
    # Slow writes keep it between its first step and its last.
    with biod.start().injecting("pwrite64:delay_exit=20ms"):
        rotation = biod.begin("rotate-master-key")
        eventually(lambda: biod.sql("SELECT 1 FROM anchor WHERE name = 'previous key'"), "the key to change")
        assert biod.json("secret", "list", by="alice")[0]["usable"]
        assert records_under(biod, old)[0] > 0
        if ending == "kill":
            biod.kill()
        elif ending == "hang-up":
            rotation.kill()
    assert (finish(rotation).returncode == 0) == (ending == "none")
    assert_whole(biod if biod.process else biod.start(), keys)
    eventually(lambda: not biod.sql("SELECT 1 FROM anchor WHERE name = 'previous key'"), "the last step")
    opened, count = records_under(biod, biod.files()["master.key"])
    assert opened == count > 400


def test_a_rotation_says_that_the_saved_key_is_void_until_the_next_is_saved(biod):
    raw_key(biod)
    biod.ctl("rotate-master-key")
    assert "no longer opens" in biod.ctl("status").stdout
    raw_key(biod)
    assert "no longer opens" not in biod.ctl("status").stdout


def test_a_rotation_that_fills_the_disk_says_whether_the_key_has_changed(biod):
    keys = fill(biod)
    biod.stop()
    add_records(biod, "alice", 20, size=100_000)
    start, outcomes = biod.files(), set()
    for room in 0, 700:
        size = sum(map(len, start.values())) // 1024 + 64 + room
        sandbox.run("mount", "-t", "tmpfs", "-o", "mode=700", "tmpfs", biod.state)
        try:
            for name, content in start.items():
                (biod.state / name).touch(0o600)
                (biod.state / name).write_bytes(content)
            biod.start()
            sandbox.run("mount", "-o", f"remount,size={size}k", biod.state)
            said = biod.ctl("rotate-master-key", expect=3).stderr
            has_changed = biod.files()["master.key"] != start["master.key"]
            assert ("the key that you saved is now old" in said) == has_changed
            outcomes.add(has_changed)
            sandbox.run("mount", "-o", "remount,size=50m", biod.state)
            assert_whole(biod, keys)
            eventually(
                lambda: not biod.sql("SELECT 1 FROM anchor WHERE name = 'previous key'"), "the last step"
            )
            biod.stop()
        finally:
            sandbox.run("umount", "--lazy", biod.state)
    assert outcomes == {False, True}


def test_a_rotation_that_fails_after_its_commit_loses_nothing(biod):
    keys = fill(biod)
    biod.wait_until_idle()
    with biod.injecting("fdatasync:delay_exit=30s"):
        rotation = biod.begin("rotate-master-key")
        eventually(lambda: (biod.state / "biod.db-wal").stat().st_size, "the commit to begin")
        away = (biod.state / "master.key").rename(biod.folder / "away")
    assert "Put it back" in finish(rotation).stderr
    away.rename(biod.state / "master.key")
    assert_whole(biod, keys)
    biod.ctl("rotate-master-key")
    biod.restart()
    assert_whole(biod, keys)


@pytest.mark.parametrize("call", ["fsync", "fdatasync", "renameat", "pwrite64"])
def test_rotation_survives_kill_9_at_every_step(biod, call):
    """strace kills the daemon as it makes its first such system call, then its second, and so on."""
    keys = fill(biod)
    for count in range(1, 200, 3 if call == "pwrite64" else 1):
        with biod.injecting(f"{call}:signal=KILL:when={count}"):
            has_finished = finish(biod.begin("rotate-master-key")).returncode == 0
            biod.kill()
        assert_whole(biod.start(), keys)
        assert "master.key.next" not in biod.files()
        if has_finished:
            break
    assert has_finished and (count > 1 or call == "fsync")


@pytest.mark.release_build
def test_the_key_is_in_memory_once_locked_and_out_of_core_dumps(biod):
    biod.restart()
    biod.ctl("verify", by="alice", touches=["one"])
    key, process = biod.files()["master.key"], Path(f"/proc/{biod.process.pid}")
    holders = []
    with open(process / "mem", "rb", buffering=0) as memory:
        for line in (process / "smaps").read_text().splitlines():
            words = line.split()
            if not words[0].endswith(":"):
                start, end = (int(address, 16) for address in words[0].split("-"))
            elif words[0] == "VmFlags:" and {"rd", "wr"} <= set(words):
                memory.seek(start)
                if key in memory.read(end - start):
                    holders.append({"lo", "dd"} & set(words))
    assert holders == [{"lo", "dd"}]
