"""Nothing that was acknowledged is lost, whatever stops and whenever."""

import itertools
import os
import random
import select
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from support import sandbox
from support.postgres import Postgres
from support.server import Device
from support.soak import SEED, rounds
from support.waiting import eventually


class Load:
    """Clients that register, revoke and sign out, and note each thing that is acknowledged."""

    def __init__(self, server):
        self.server, self.serial, self.done = server, itertools.count(), threading.Event()
        self.accounts, self.revoked, self.ended, self.spent = [], [], [], []

    def work(self):
        server = self.server
        while not self.done.is_set():
            try:
                email = f"user{next(self.serial)}@example.com"
                session = server.register(email, password=None)
                self.accounts.append(email)
                device = Device(server, session)
                proof = device.proof()
                second = server.call("POST", "sign-in/device", proof)
                self.spent.append(proof)
                server.call("DELETE", "session", session=second)
                self.ended.append(second)
                server.call("DELETE", f"devices/{device.id}", session=server.refresh(session))
                self.revoked.append(device)
            except (requests.RequestException, AssertionError, ValueError):
                self.done.wait(0.005)  # It was not acknowledged.

    def during(self, fault):
        self.done.clear()
        with ThreadPoolExecutor(3) as pool:
            clients = [pool.submit(self.work) for _ in range(3)]
            try:
                eventually(lambda: self.revoked, "the load to get going")
                fault()
            finally:
                self.done.set()
        for client in clients:
            client.result()

    def assert_all_kept(self):
        while self.accounts:
            self.server.register(self.accounts.pop(), password=None, refused="conflict")
        while self.revoked:
            self.revoked.pop().assert_revoked()
        while self.ended:
            self.server.check(self.ended.pop(), refused="sign-in-required")
        while self.spent:
            assert self.server.request("POST", "/v1/sign-in/device", self.spent.pop()).status_code == 401


def assert_sound(server):
    server.operate("audit", "verify")
    assert server.events("--type", "security_alert_tampering") == []
    assert server.sql("SELECT count(*) * 2 FROM account") == server.sql(
        "SELECT count(*) FROM sealed WHERE kind = 'account'"
    )


def let_pass(seconds):
    """To pick the moment of a fault, not to wait for anything."""
    select.select([], [], [], seconds)


@pytest.mark.soak
def test_kill_9_under_load_loses_nothing_acknowledged(server):
    dice, load = random.Random(SEED), Load(server)
    for _ in range(rounds(4, 200)):
        load.during(lambda: (let_pass(dice.uniform(0, 0.03)), server.kill()))
        server.start()
        load.assert_all_kept()
    assert_sound(server)


@pytest.mark.soak
def test_kill_9_of_a_rotation_under_load_loses_nothing(server):
    dice, load = random.Random(SEED), Load(server)

    def interrupt():
        rotation = subprocess.Popen(server.command("rotate-master-key"), stdout=subprocess.DEVNULL)
        eventually(
            lambda: (server.state / "master.key.next").exists() or rotation.poll() is not None, interval=0
        )
        let_pass(dice.choice([0, dice.uniform(0, 0.2)]))
        rotation.kill()
        rotation.wait()

    for _ in range(rounds(3, 50)):
        load.during(interrupt)
        load.assert_all_kept()
        server.restart()
    assert_sound(server)


@pytest.mark.soak
def test_a_database_crash_under_load_loses_nothing_and_needs_no_restart(make_server):
    with Postgres("/run") as postgres:
        server = make_server(postgres.new_database()).start()
        load = Load(server)
        for _ in range(rounds(1, 20)):
            load.during(postgres.crash)
            assert (
                server.register(refused="unavailable")["detail"]
                == "Unable to create account. Please try again."
            )
            eventually(
                lambda: server.request("GET", "/healthz").status_code == 503, "ill health", interval=0.1
            )
            postgres.start()
            load.assert_all_kept()
            eventually(lambda: server.request("GET", "/healthz").ok, "health", interval=0.1)
        assert_sound(server)
        server.stop()


def is_writable(server):
    is_healthy = server.request("GET", "/healthz").ok
    return (
        is_healthy
        if f"biod_database_writable {int(is_healthy)}" in server.request("GET", "/metrics").text
        else is_writable(server)
    )


def test_a_standby_shows_as_ill_and_still_checks_tokens(make_server):
    with Postgres("/run") as postgres:
        server = make_server(postgres.new_database()).start()
        session = server.stranger()
        postgres.crash()
        (postgres.folder / "data/standby.signal").touch()
        postgres.start()
        eventually(
            lambda: "takes no writes" in server.request("GET", "/healthz").text, "ill health", interval=0.1
        )
        assert not is_writable(server) and server.check(session)
        postgres.run("pg_ctl", "promote", "--wait")
        eventually(lambda: is_writable(server), "health", interval=0.1)
        server.refresh(session)
        server.stop()


def test_a_postgresql_that_waits_for_a_standby_which_has_gone_shows_as_ill(make_server):
    with Postgres("/run") as postgres:
        server = make_server(postgres.new_database()).start()
        for standby, is_well in ("gone", False), ("", True):
            server.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{standby}'")
            server.sql("SELECT pg_reload_conf()")
            eventually(lambda is_well=is_well: is_writable(server) == is_well, "that to show", 40, 0.1)
        server.stop()


def test_calls_to_a_frozen_postgresql_get_503_and_the_server_connects_again(make_server):
    with Postgres("/run") as postgres:
        server = make_server(postgres.new_database()).start()
        session = server.stranger()
        frozen = server.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'biod-server'")
        try:
            for (pid,) in frozen:
                os.kill(pid, signal.SIGSTOP)
            with ThreadPoolExecutor(8) as pool:
                assert 503 in set(
                    pool.map(
                        lambda _: server.request("GET", "/v1/session", session=session).status_code, range(8)
                    )
                )
            eventually(lambda: server.request("GET", "/v1/session", session=session).ok, "a new connection")
        finally:
            for (pid,) in frozen:
                os.kill(pid, signal.SIGCONT)
        eventually(lambda: server.request("POST", "/v1/session/refresh", session).ok, "a write")
        server.stop()


def test_a_commit_that_timed_out_is_not_repeated(make_server, postgres):
    server = make_server(postgres.new_database()).start()
    device = Device(server, server.stranger())
    server.sql("""
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN PERFORM pg_sleep(8); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON challenge
          INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()
    """)
    server.call("POST", "challenges", {"device": device.id}, refused="unavailable")
    server.register(password=None)  # It waits for the lock, which the late commit holds.
    assert server.sql("SELECT count(*) FROM challenge") == [(1,)]


def test_on_a_full_disk_no_password_is_tried_uncounted_and_tokens_still_check(make_server):
    server = make_server()
    server.state.mkdir()
    sandbox.run("mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", server.state)
    try:
        session = server.start().register()
        server.mailed_token()
        subprocess.run(["cp", "/dev/zero", server.state / "ballast"], stderr=subprocess.DEVNULL)
        eventually(lambda: not is_writable(server), "the full disk to show", interval=0.1)
        server.sign_in(refused="unavailable")
        server.check(session)
        (server.state / "ballast").unlink()
        server.sign_in()
        eventually(lambda: is_writable(server), "health", interval=0.1)
        assert_sound(server)
    finally:
        server.stop()
        sandbox.run("umount", server.state)


@pytest.mark.soak
def test_a_damaged_database_never_says_a_wrong_yes_or_crashes_the_server(make_server):
    server, dice = make_server().start(), random.Random(SEED)
    sessions = [server.register(f"user{n}@example.com", password=None) for n in range(6)]
    server.operate("backup", server.folder / "sound")
    server.stop()
    sound = (server.folder / "sound/accounts.db").read_bytes()
    used = [place for place, byte in enumerate(sound) if byte]
    for _ in range(rounds(5, 300)):
        damaged = bytearray(sound)
        for place in dice.sample(used, 10):
            damaged[place] ^= 1 << dice.randrange(8)
        shutil.rmtree(server.state)
        shutil.copytree(server.folder / "sound", server.state)
        (server.state / "accounts.db").write_bytes(
            damaged[: dice.choice([None, None, None, dice.randrange(4096, len(sound))])]
        )
        try:
            server.start()
        except AssertionError:
            assert server.process.poll() == 3
            server.process = None
            continue
        for session in sessions:
            answer = server.request("GET", "/v1/session", session=session)
            assert answer.json() == session["user"] if answer.ok else answer.status_code in [401, 403, 503]
            assert not server.request(
                "GET", "/v1/session", session={"accessToken": session["accessToken"][:37]}
            ).ok
        server.stop()
