"""Databases that earlier servers wrote. Every later version must open them whole, so never write one again:
when the format changes, add another beside it. Their keys guard nothing."""

import json
import shutil
import time
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support.server import EMAIL, NEW_PASSWORD, Device


def test_a_database_of_format_2_opens_whole(make_server, database, clock):
    store = Path(__file__).parents[1] / "stores/server-2" / ("postgres" if database else "sqlite")
    contents, server = json.loads((store / "contents.json").read_text()), make_server(database)
    shutil.copytree(store, server.state)
    (server.state / "master.key").chmod(0o600)
    if database:
        server.sql((store / "accounts.sql").read_text())
    clock.move(contents["time"] + 5 - int(time.time()))
    assert server.audit() == contents["audit"]
    assert json.loads(server.operate("account", "list", "--json").stdout) == contents["accounts"]
    server.start()

    sessions = contents["sessions"]
    assert server.check(sessions["guest"])["guest"]
    server.check(sessions["ended"], refused="sign-in-required")
    assert server.check(server.refresh(sessions["live"]))["name"] == "Ada Émile"
    server.refresh(sessions["old"], refused="sign-in-required")
    assert server.events()[-1] == "refresh_token_reused"

    session = server.sign_in()
    assert session["user"]["providers"] == ["google"]
    device = Device(server, session)
    device.id, device.key = (
        contents["device"]["id"],
        Ed25519PrivateKey.from_private_bytes(bytes.fromhex(contents["device"]["key"])),
    )
    device.sign_in()
    server.call("POST", "challenges", {"device": contents["revoked"]}, refused="unknown-device")
    server.sign_in("locked@example.com", refused="account-locked")
    server.sign_in("guessed@example.com", refused="too-many-attempts")
    server.call("POST", "sign-in/link", {"token": contents["link"]})
    waiting_in_the_outbox = server.mailed_token(EMAIL, "reset")
    server.call("POST", "sign-in/reset", {"token": waiting_in_the_outbox, "password": NEW_PASSWORD})
    server.operate("audit", "verify")
