"""Sealing, tampering, rotation, the audit log, and the operator's commands."""

import json
import os
import pwd
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest
from support import sandbox
from support.server import EMAIL, NAME, PASSWORD, Device, signed_in_again
from support.waiting import eventually

TABLES = "anchor sealed audit account handle session challenge attempt ticket outbox".split()


def flip(box):
    return box[:30] + bytes([box[30] ^ 1]) + box[31:]


def test_nothing_personal_or_secret_is_in_the_database_or_the_log(server):
    session = server.register()
    device, token = Device(server, session), server.mailed_token()
    server.sign_in("nobody@example.com", refused="invalid-credentials")
    server.call(
        "POST", "sign-in/password", {"email": EMAIL, "password": [PASSWORD]}, refused="invalid-request"
    )
    server.request("GET", f"/verify?token={token}")
    server.request("GET", f"/{EMAIL}")
    rows = [cell for table in TABLES for row in server.sql(f"SELECT * FROM {table}") for cell in row]
    stored = b" ".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in rows)
    secrets = [part for name in ["accessToken", "refreshToken"] for part in session[name].split(".")[1:]]
    for text in [*secrets, token, "example.com", NAME, PASSWORD, "argon2", "Front desk", device.jwk["x"]]:
        assert text.encode() not in stored + server.log.read_bytes(), text
    assert (server.state / "master.key").read_bytes() not in stored
    assert all(path.stat().st_mode & 0o077 == 0 for path in [server.state, *server.state.rglob("*")])


@pytest.mark.parametrize("record", ["user", "credentials"])
def test_changed_ciphertext_is_audited_and_locks_just_that_account(server, record):
    session, other = server.register(), server.register("bo@example.com", password=None)
    account = session["user"]["id"]
    where = f"""WHERE "user" = '{account}' AND name = '{record}'"""
    [(box,)] = server.sql(f"SELECT box FROM sealed {where}")
    server.sql(f"UPDATE sealed SET box = ? {where}", flip(box))
    server.sign_in(refused="account-locked")
    assert server.events("--user", EMAIL)[-3:] == [
        "security_alert_tampering",
        "account_locked",
        "session_revoked",
    ]
    server.check(other)
    assert "still altered" in server.operate("account", "unlock", EMAIL, expect=1).stderr
    assert ("ALTERED" in server.operate("account", "list").stdout) == (record == "user")
    server.sql(f"UPDATE sealed SET box = ? {where}", box)
    server.check(session, refused="sign-in-required")
    server.sign_in(refused="account-locked")
    server.operate("account", "unlock", EMAIL)
    server.sign_in()


def test_a_token_check_notices_tampering_too(server):
    session = server.stranger()
    server.sql("UPDATE sealed SET box = ? WHERE name = 'user'", b"planted")
    server.check(session, refused="account-locked")
    assert "security_alert_tampering" in server.events()


def test_rows_moved_to_another_account_open_nothing(server):
    victim, thief = server.register()["user"]["id"], server.register("eve@example.com")
    server.sql("UPDATE session SET account = ?", victim)
    server.check(thief, refused="sign-in-required")
    server.refresh(thief, refused="sign-in-required")
    server.sql("UPDATE handle SET account = ?", victim)
    server.sign_in("eve@example.com", refused="invalid-credentials")


def test_an_altered_record_of_the_upgrade_does_not_keep_the_server_down(server):
    session = server.register()
    server.stop()
    server.sql(
        "UPDATE sealed SET box = (SELECT box FROM anchor WHERE name = 'key check') WHERE name = 'upgraded'"
    )
    server.start().check(session)
    server.operate("audit", "verify")


def test_an_altered_link_or_audit_entry_is_reported(server):
    session = server.register(password=None)
    token = server.mailed_token()
    server.sql("UPDATE sealed SET box = ? WHERE kind = 'ticket'", b"planted")
    server.call("PUT", "account/verification", {"token": token}, session, refused="invalid-link")
    assert "intact" in server.operate("audit", "verify").stdout
    server.sql("UPDATE audit SET type = 'signed_out' WHERE id = 2")
    assert ["detail" in event for event in server.call("GET", "account/history", session=session)] == [
        True,
        False,
        True,
    ]
    assert "altered at entry 2" in server.operate("audit", "verify", expect=1).stderr
    assert server.events().count("security_alert_tampering") == 3


def test_rotation_under_running_instances_loses_nothing(pair):
    first, second = pair
    session = first.register()
    device, token = Device(first, session), first.mailed_token()
    old = (first.state / "master.key").read_bytes()
    first.operate("rotate-master-key")
    assert (first.state / "master.key").read_bytes() != old
    assert second.check(session) and first.sign_in() and device.sign_in()
    second.call("PUT", "account/verification", {"token": token}, first.refresh(session))
    assert "security_alert_tampering" not in first.events()
    first.operate("audit", "verify")


def test_after_a_rotation_nothing_that_the_old_key_could_make_counts(pair):
    """Whoever has the old key and a copy of the database can make any of the rows that it had."""
    first, second = pair
    session = first.register()
    device = Device(first, session)
    first.sign_in("nobody@example.com", refused="invalid-credentials")
    proof = device.proof()
    columns = {
        "handle": "digest",
        "attempt": "digest",
        "challenge": "nonce",
        "ticket": "name",
        "session": "access",
    }

    def digests():
        return {
            row for table, column in columns.items() for row in first.sql(f"SELECT {column} FROM {table}")
        }

    first.all_mail()
    old, [tokens] = digests(), first.sql("SELECT access, family, refresh FROM session")
    [user] = first.sql("SELECT box FROM sealed WHERE name = 'user'")
    for _ in range(2):
        first.operate("rotate-master-key")
        assert len(digests()) == len(old) and not digests() & old
        second.check(session)
    first.call("POST", "sign-in/device", proof)
    first.sql("UPDATE session SET access = ?, family = ?, refresh = ?", *tokens)
    first.refresh(session, refused="sign-in-required")
    first.sql("UPDATE sealed SET box = ? WHERE name = 'user'", *user)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: pair[n % 2].check(session, refused="sign-in-required"), range(64)))


def test_an_instance_with_a_stale_key_refuses_harmlessly_until_it_gets_the_new_one(make_server, postgres):
    url = postgres.new_database()
    first, second = make_server(url).start(), make_server(url)
    session = first.register(password=None)
    assert "Copy master.key" in second.operate("serve", "--listen", "127.0.0.1:0", expect=3).stderr
    shutil.copy(first.state / "master.key", second.state)
    second.start().check(session)
    first.operate("rotate-master-key")
    second.check(session, refused="unavailable")
    second.refresh(session, refused="unavailable")
    eventually(lambda: second.request("GET", "/healthz").status_code == 503, "ill health", interval=0.1)
    shutil.copy(first.state / "master.key", second.state)
    second.check(second.refresh(session))
    assert "security_alert_tampering" not in first.events()
    first.operate("audit", "verify")


@pytest.mark.parametrize("committed", [False, True])
def test_a_rotation_that_stopped_before_or_after_its_commit_loses_nothing(server, committed):
    session = server.register(password=None)
    server.stop()
    key, following = server.state / "master.key", server.state / "master.key.next"
    old = key.read_bytes()
    following.touch(0o600)
    following.write_bytes(os.urandom(32))
    if committed:
        server.operate("rotate-master-key")
        shutil.copy(key, following)
        key.write_bytes(old)
    server.start().check(session)
    assert not following.exists() and (key.read_bytes() != old) == committed


@pytest.mark.parametrize("is_killed", [False, True])
def test_between_the_steps_of_a_rotation_every_account_works_and_writes_go_on(server, is_killed):
    emails = [f"user{number}@example.com" for number in range(40)]
    sessions = [server.register(email, password=None) for email in emails]
    server.all_mail()
    old = set(server.sql("SELECT digest FROM handle"))

    def behind():
        return len(old & set(server.sql("SELECT digest FROM handle")))

    def go_to_next_pause():
        rotation.send_signal(signal.SIGCONT)
        return any("stopped by SIGSTOP" in line for line in rotation.stderr)

    # strace stops it each time that it leaves the database to others.
    stopping = ["strace", "-D", "-etrace=clock_nanosleep", "-einject=clock_nanosleep:signal=STOP"]
    command = [*stopping, *server.command("rotate-master-key")]
    rotation = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while go_to_next_pause() and behind() == 40:
        pass
    try:
        assert 0 < behind() < 40
        for email in emails:
            server.register(email, password=None, refused="conflict")
        sessions = [server.refresh(session) for session in sessions]
        sessions += [server.register(f"new{number}@example.com", password=None) for number in range(8)]
        devices = [Device(server, session) for session in sessions[::6]]
        while not is_killed and go_to_next_pause():
            sessions[0] = server.refresh(sessions[0])
    finally:
        rotation.kill()
        rotation.communicate()
    assert (rotation.returncode == 0) != is_killed
    eventually(lambda: not server.sql("SELECT 1 FROM anchor WHERE name = 'previous key'"), "its end", 60, 0.1)
    assert behind() == 0
    server.restart()
    assert all(server.check(server.refresh(session)) for session in sessions)
    assert all(device.sign_in() for device in devices)
    server.register(emails[0], password=None, refused="conflict")
    assert "security_alert_tampering" not in server.events()
    server.operate("audit", "verify")


def test_of_two_rotations_at_once_on_two_machines_only_one_takes_place(make_server, postgres):
    first, second = make_server(url := postgres.new_database()).start(), make_server(url)
    session = first.register(password=None)
    first.stop()
    shutil.copytree(first.state, second.state)
    with closing(psycopg2.connect(url)) as holder:
        holder.cursor().execute("SELECT pg_advisory_lock(1651076964)")
        rotations = [subprocess.Popen(side.command("rotate-master-key")) for side in (first, second)]
        eventually(lambda: len(first.sql("SELECT 1 FROM pg_locks WHERE NOT granted")) == 2, "both to wait")
    statuses = [rotation.wait() for rotation in rotations]
    assert sorted(statuses) == [0, 3]
    (first, second)[statuses.index(0)].start().check(session)


def test_a_key_is_never_taken_up_by_a_second_database(server, postgres):
    server.register(password=None)
    server.stop()
    key, own = (server.state / "master.key").read_bytes(), server.database
    for server.database in [postgres.new_database()] + [None] * bool(own):
        server.configure().operate("rotate-master-key", expect=2)
        if not (own and server.database):
            server.operate("--listen", "127.0.0.1:0", expect=2)
    assert (server.state / "master.key").read_bytes() == key


def test_the_audit_log_is_read_in_time_order_by_user_type_and_date(server, clock):
    device = Device(server, server.register(password=None))
    clock.move(86400)
    device.sign_in()
    server.stranger()
    everything = server.audit()
    assert [event["time"] for event in everything] == sorted(event["time"] for event in everything)
    logins = server.audit("--user", EMAIL.upper(), "--type", "Login_Succeeded")
    assert [event["device"] for event in logins] == ["", device.id]
    moment = logins[1]["time"]
    assert len(moment) == len("2026-03-01T09:30:00.250Z")
    assert server.audit("--since", moment, "--until", moment, "--user", logins[1]["user"]) == logins[1:]
    assert "invalid_password" in server.operate("audit", "--type", "nonsense", expect=2).stderr


def test_an_operator_lists_locks_unlocks_and_deletes_accounts(server):
    session = server.register()
    device, link = Device(server, session), server.ask_for_link("link")
    server.operate("account", "lock", EMAIL)
    [listed] = json.loads(server.operate("account", "list", "--json").stdout)
    assert listed["locked"] and listed["user"]["email"] == EMAIL
    server.check(session, refused="sign-in-required")
    server.sign_in(refused="account-locked")
    server.sign_in(password="Wrong", refused="invalid-credentials")
    device.sign_in(refused="account-locked")
    server.call("POST", "sign-in/link", {"token": link}, refused="account-locked")
    server.operate("account", "unlock", listed["id"].upper())
    device.sign_in()
    assert "--yes" in server.operate("account", "delete", EMAIL, expect=1).stderr
    server.operate("account", "delete", EMAIL, "--yes")
    device.assert_revoked()
    server.operate("account", "lock", EMAIL, expect=1)
    assert server.events("--user", listed["id"])[-1] == "account_deleted"
    server.operate("audit", "verify")


def test_a_backup_of_a_running_server_restores_even_after_a_rotation(server, make_server, request, folder):
    session = server.register()
    server.operate("backup", folder / "backup")
    server.operate("backup", folder / "backup", expect=1)
    server.operate("rotate-master-key")
    restored = make_server(server.database and request.getfixturevalue("postgres").new_database())
    restored.state = folder / "backup"
    if server.database:
        sandbox.run("pg_restore", "--dbname", restored.database, folder / "backup/accounts.pgdump")
    assert signed_in_again(restored.start().check(session)) == restored.sign_in()["user"]
    restored.operate("audit", "verify")


@pytest.mark.parametrize("owner", ["root", "bob"])
def test_a_failed_backup_leaves_nothing_and_the_next_try_works(make_server, database, folder, owner):
    server, disk = make_server(database), folder / "disk"
    server.state.mkdir()
    shutil.chown(server.state, owner)
    if database:
        Path(database.split("host=")[1]).chmod(0o755)
    server.start().stranger()
    disk.mkdir()
    sandbox.run("mount", "-t", "tmpfs", "-o", "size=8k,mode=755", "tmpfs", disk)
    try:
        server.operate("backup", disk / "backup", expect=3)
        assert list(disk.iterdir()) == []
        sandbox.run("mount", "-o", "remount,size=8m", disk)
        server.operate("backup", f"{disk}/backup/")
        assert [path.name for path in disk.iterdir()] == ["backup"] and (
            disk / "backup/master.key"
        ).owner() == owner
    finally:
        sandbox.run("umount", disk)


def test_an_interrupted_backup_leaves_nothing(plain, folder):
    (disk := folder / "disk").mkdir()
    interrupting = ["strace", "-o/dev/null", "-D", "-einject=rename:signal=TERM:error=EINTR"]
    assert subprocess.run([*interrupting, *plain.command("backup", disk / "backup")]).returncode == -15
    assert list(disk.iterdir()) == []


def test_root_leaves_no_file_that_the_services_user_cannot_open(make_server, folder):
    server = make_server()
    server.state.mkdir()
    shutil.chown(server.state, "bob")
    server.start().register(password=None)
    server.stop()
    server.operate("rotate-master-key")
    server.operate("backup", folder / "backup")
    owners = {path.stat().st_uid for path in [*server.state.rglob("*"), *(folder / "backup").iterdir()]}
    assert owners == {pwd.getpwnam("bob").pw_uid}


def test_a_database_from_a_later_version_or_without_its_key_is_refused_untouched(server):
    session = server.register(password=None)
    server.stop()
    serve = ["serve", "--listen", "127.0.0.1:0"]
    key = (server.state / "master.key").rename(server.folder / "kept")
    assert "master.key" in server.operate(*serve, expect=3).stderr
    assert not (server.state / "master.key").exists()
    key.rename(server.state / "master.key")
    server.sql("INSERT INTO biod_version VALUES (99)" if server.database else "PRAGMA user_version = 99")
    assert "later version" in server.operate(*serve, expect=3).stderr
    server.sql(
        "DELETE FROM biod_version WHERE version = 99" if server.database else "PRAGMA user_version = 3"
    )
    server.start().check(session)


def test_with_no_options_it_serves_loopback_from_sqlite_under_a_key_of_its_own(folder):
    environment = {"HOME": str(folder / "home")}
    (folder / "home").mkdir()
    shutil.chown(folder / "home", "alice")
    # In a network of its own, where the default port is free.
    script = f"""
        ip link set lo up
        {" ".join(sandbox.as_user("alice"))} {sandbox.BIN}/biod-server 2> {folder}/log &
        curl --silent --retry 20 --retry-connrefused --retry-delay 1 --noproxy '*' http://127.0.0.1:8484/healthz
        kill $!; wait $!
    """
    result = subprocess.run(
        ["unshare", "--net", "sh", "-ec", script],
        env=environment | {"PATH": os.environ["PATH"]},
        capture_output=True,
    )
    assert (result.returncode, result.stdout) == (0, b'{"status":"ok"}'), (folder / "log").read_text()
    assert {"accounts.db", "master.key"} <= {
        path.name for path in (folder / "home/.local/state/biod-server").iterdir()
    }
