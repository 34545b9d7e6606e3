"""Long audit logs, written straight into a stopped daemon's store in the format of docs/architecture.md."""

import base64
import ctypes
import hashlib
import os
import sqlite3
import struct
from contextlib import closing

SODIUM = ctypes.CDLL("libsodium.so")
SODIUM.sodium_init()
LENGTH = ctypes.c_ulonglong


def seal(master, plain, owner, *parts):
    key = hashlib.blake2b(owner.encode(), key=master, digest_size=32).digest()
    purpose = b"".join(struct.pack(">Q", len(part)) + part for part in (str(part).encode() for part in parts))
    nonce, cipher = os.urandom(24), ctypes.create_string_buffer(len(plain) + 16)
    SODIUM.crypto_aead_xchacha20poly1305_ietf_encrypt(
        cipher, None, plain, LENGTH(len(plain)), purpose, LENGTH(len(purpose)), None, nonce, key
    )
    return nonce + cipher.raw


def replace_audit_log(daemon, events):
    """Each event is (milliseconds, type, user). `biodctl audit verify` says whether this was done right."""
    master = (daemon.state / "master.key").read_bytes()
    last, tag = 0, b""

    def rows():
        nonlocal last, tag
        for last, (time, kind, user) in enumerate(events, 1):  # noqa: B020
            previous = base64.urlsafe_b64encode(tag).decode().rstrip("=")
            detail = f"fpt, sudo (pid {last % 32768}), uid 0, service sudo".encode()
            box = seal(master, detail, user, "audit", previous, last, time, kind, "virtual_device/0")
            tag = box[-16:]
            yield last, time, kind, user, "virtual_device/0", box

    with closing(sqlite3.connect(daemon.state / "biod.db")) as database, database:
        database.execute("PRAGMA cache_size = -200000")
        database.execute("DELETE FROM audit")
        database.executemany("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?)", rows())
        head = seal(master, struct.pack(">q", last) + tag, "", "audit head")
        database.execute("REPLACE INTO anchor VALUES ('audit head', ?)", [head])
