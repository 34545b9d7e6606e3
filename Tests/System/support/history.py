"""Long audit logs and large vaults, written into a stopped daemon's store in the format of docs/store.md."""

import base64
import ctypes
import hashlib
import os
import pwd
import sqlite3
import struct
from contextlib import closing

SODIUM = ctypes.CDLL("libsodium.so")
SODIUM.sodium_init()
LENGTH = ctypes.c_ulonglong


def key_and_purpose(master, owner, *parts):
    key = hashlib.blake2b(owner.encode(), key=master, digest_size=32).digest()
    return key, b"".join(
        struct.pack(">Q", len(part)) + part for part in (str(part).encode() for part in parts)
    )


def seal(master, plain, owner, *parts):
    key, purpose = key_and_purpose(master, owner, *parts)
    nonce, cipher = os.urandom(24), ctypes.create_string_buffer(len(plain) + 16)
    SODIUM.crypto_aead_xchacha20poly1305_ietf_encrypt(
        cipher, None, plain, LENGTH(len(plain)), purpose, LENGTH(len(purpose)), None, nonce, key
    )
    return nonce + cipher.raw


def seal_entry(master, detail, previous_tag, id, time, kind, user, device):
    previous = base64.urlsafe_b64encode(previous_tag).decode().rstrip("=")
    return seal(master, detail, user, "audit", previous, id, time, kind, device)


def seal_link(master, name, id, rest):
    return name, seal(master, struct.pack(">q", id) + rest, "", name)


def replace_audit_log(daemon, events, digested=True):
    """Each event is (milliseconds, type, user). `biodctl audit verify` says whether this was done right.

    A log that is not `digested` is as version 0.1.0 wrote it.
    """
    master = (daemon.state / "master.key").read_bytes()
    last, tag, digest = 0, b"", b""

    def rows():
        nonlocal last, tag, digest
        for last, (time, kind, user) in enumerate(events, 1):  # noqa: B020
            detail = f"fpt, sudo (pid {last % 32768}), uid 0, service sudo".encode()
            columns = last, time, kind, user, "virtual_device/0"
            box = seal_entry(master, detail, tag, *columns)
            texts = b"".join(struct.pack(">q", len(text.encode())) + text.encode() for text in columns[2:])
            row = struct.pack(">qq", last, time) + texts + box
            tag, digest = box[-16:], hashlib.blake2b(row, key=digest, digest_size=32).digest()
            yield *columns, box

    with closing(sqlite3.connect(daemon.state / "biod.db")) as database, database:
        database.execute("PRAGMA cache_size = -200000")
        database.execute("DELETE FROM audit")
        database.execute("DELETE FROM anchor WHERE name LIKE 'audit %'")
        database.executemany("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?)", rows())
        links = [("audit head", last, tag)] + [("audit digest", last, tag + digest)] * digested
        database.executemany("INSERT INTO anchor VALUES (?, ?)", [seal_link(master, *link) for link in links])


def add_records(daemon, user, count, size=100):
    """Of a kind that no command reads, and that a rotation seals afresh like any other."""
    master, uid = (daemon.state / "master.key").read_bytes(), pwd.getpwnam(user).pw_uid
    rows = (
        (user, uid, "ballast", name, seal(master, bytes(size), f"{uid}:{user}", "record", "ballast", name))
        for name in (f"{size}/{number}" for number in range(count))
    )
    with closing(sqlite3.connect(daemon.state / "biod.db")) as database, database:
        database.executemany("INSERT INTO sealed VALUES (?, ?, ?, ?, ?)", rows)


def open_row(master, user, uid, kind, name, box):
    """None if it does not open."""
    key, purpose = key_and_purpose(master, f"{uid}:{user}", "record", kind, name)
    plain, cipher = ctypes.create_string_buffer(len(box)), box[24:]
    has_failed = SODIUM.crypto_aead_xchacha20poly1305_ietf_decrypt(
        plain, None, None, cipher, LENGTH(len(cipher)), purpose, LENGTH(len(purpose)), box, key
    )
    return None if has_failed else plain.raw[: len(cipher) - 16]


def open_record(daemon, user, kind, name):
    """The content of each such record, whatever its uid."""
    rows = daemon.sql("SELECT * FROM sealed WHERE user = ? AND kind = ? AND name = ?", user, kind, name)
    return [open_row((daemon.state / "master.key").read_bytes(), *row) for row in rows]


def records_under(daemon, master):
    """How many records open under that master key, and how many there are."""
    rows = daemon.sql("SELECT * FROM sealed")
    return sum(open_row(master, *row) is not None for row in rows), len(rows)
