"""biod-server with accounts on it: some made through its API and measured, and any number of filler."""

import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from load import Load, bearers, get
from support.passkeys import Passkey, text
from support.server import Device, Server
from support.waiting import eventually

# For each table that holds an account's rows: the column that names the account, and its other random keys.
KEYS = {
    "account": ["id"],
    "handle": ["account", "digest"],
    "session": ["account", "id"],
    "sealed": ["user"],
    "audit": ["user"],
}


class Populated(Server):
    """`count` accounts, each with an email, a device and a session. Filler brings them up to `total`."""

    def __init__(self, folder, database, count, total=0):
        super().__init__(folder, database)
        self.count, self.total = count, total
        # So that no session runs out, and sets off the upkeep, in the middle of a run.
        self.configure("idle-seconds = 86400")

    def __enter__(self):
        self.start()
        try:
            self.populate()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def populate(self):
        def enrol(session):
            return session, Device(self, session)

        def without_password(number):
            return enrol(self.register(f"user{number}@example.com", f"User {number}", None))

        first = enrol(self.register())
        with ThreadPoolExecutor(4) as pool:
            sessions, devices = zip(first, *pool.map(without_password, range(1, self.count)), strict=True)
        eventually(lambda: not self.sql("SELECT 1 FROM outbox LIMIT 1"), "the mail to go out", 120, 0.1)
        # The process that is measured has hashed no password.
        self.stop()
        if self.total:
            self.fill(first[0]["user"]["id"], self.total - self.count)
        if self.database:
            self.sql("ANALYZE")
            self.sql("CHECKPOINT")
        self.start()

        self.access_tokens = [session["accessToken"] for session in sessions]
        self.checks = get(self.url, "/v1/session", bearers(self.access_tokens), "@example.com")
        asking = ["/v1/tokens", "application/json", '{"audience":"https://api.example.org"}']
        self.jwts = Load(self.url, "post_as", asking, self.access_tokens, '"token":"eyJhbGciOiJFZERTQSIs')
        form = ["/v1/session/refresh", "application/json", '{"refreshToken":"%s"}', "refreshToken"]
        tokens = [session["refreshToken"] for session in sessions]
        self.refreshes = Load(self.url, "refresh", form, tokens, "accessToken")
        keys = [f"{device.id} {sodium_key(device.key)}" for device in devices]
        self.device_sign_ins = Load(self.url, "device", [], keys, "accessToken")

    def passkey_sign_ins(self):
        """Gives each account an ES256 passkey."""

        def add(token):
            passkey = Passkey(self).add({"accessToken": token})
            key = passkey.key.private_bytes(Encoding.DER, PrivateFormat.TraditionalOpenSSL, NoEncryption())
            return f"{text(passkey.credential)} {passkey.holder} {key.hex()}"

        with ThreadPoolExecutor(4) as pool:
            keys = list(pool.map(add, self.access_tokens))
        eventually(lambda: not self.sql("SELECT 1 FROM outbox LIMIT 1"), "the mail to go out", 120, 0.1)
        return Load(self.url, "passkey", ["x" * 43], keys, '"next"')

    def password_sign_ins(self, emails, password, text="accessToken", status=200):
        forms = [json.dumps({"email": email, "password": password}) for email in emails]
        return Load(self.url, "post", ["/v1/sign-in/password", "application/json"], forms, text, status)

    def settle(self):
        """Waits for the requests that wrk left behind."""

        def is_idle():
            return "\nbiod_connections 1\n" in self.request("GET", "/metrics").text

        eventually(is_idle, "the server to come to rest", 60, 0.02)

    def memory(self, field):
        """In MB."""
        words = Path(f"/proc/{self.process.pid}/status").read_text().split()
        return int(words[words.index(field + ":") + 1]) * 1024 / 1e6

    def processor_seconds(self):
        ticks = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def fill(self, model, count):
        """Copies the rows of the account `model`, under keys that are spread evenly over the key space."""
        statements = [self.copying(table, model, count) for table in KEYS]
        if self.database:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(self.sql, reversed(statements)))
            self.sql("VACUUM")
        else:
            with closing(sqlite3.connect(self.state / "accounts.db", isolation_level=None)) as database:
                database.create_function("int8send", 1, lambda number: number.to_bytes(8))
                database.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000")
                for statement in statements:
                    database.execute(statement)
                database.execute("PRAGMA journal_mode = WAL")
        assert self.sql("SELECT count(*) FROM account") == [(self.total,)]

    def stride(self, count):
        """From one copy's keys to the next's. In rising order they are quick to insert."""
        return 2**32 // (count + 1)

    def copying(self, table, model, count):
        place = f"(n * CAST({self.stride(count)} AS BIGINT) % {2**32})"
        digits = f"lpad(to_hex({place}), 8, '0')" if self.database else f"printf('%08x', {place})"
        blob = "BYTEA" if self.database else "BLOB"
        changed = {key: f'{digits} || substr("{key}", 1, 28)' for key in KEYS[table]}
        changed["digest"] = f"CAST(substr(int8send({place}), 5) || substr(digest, 5) AS {blob})"
        if table == "audit":
            # Before the first true entry, so that the chain goes on from where it was.
            changed |= {"id": f"(n - {count + 1}) * 100 + id", "time": f"time - ({count} - n) * 1000"}
        listing = (
            "SELECT attname FROM pg_attribute WHERE attrelid = ?::regclass AND attnum > 0 ORDER BY attnum"
            if self.database
            else "SELECT name FROM pragma_table_info(?)"
        )
        columns = ", ".join(changed.get(name, f'"{name}"') for [name] in self.sql(listing, table))
        return f"""
            WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}),
              model AS MATERIALIZED (SELECT * FROM {table} WHERE "{KEYS[table][0]}" = '{model}')
            INSERT INTO {table} SELECT {columns} FROM numbers CROSS JOIN model
            """


def sodium_key(key):
    """In hex, as libsodium has it: the seed, then the public key."""
    seed = key.private_bytes(Encoding.Raw, PrivateFormat.Raw, NoEncryption())
    return (seed + key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)).hex()
