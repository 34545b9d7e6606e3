"""Databases that earlier servers wrote. Every later version must open them whole, so never write one again:
when the format changes, add another beside it. Their keys guard nothing."""

import json
import shutil
import time
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support.passkeys import EDDSA, Passkey
from support.server import EMAIL, NEW_PASSWORD, Device
from support.waiting import eventually


def released(make_server, database, clock, version=2):
    """A server, not yet started, just after the time at which that store was written. And what it holds."""
    store = Path(__file__).parents[1] / f"stores/server-{version}" / ("postgres" if database else "sqlite")
    contents, server = json.loads((store / "contents.json").read_text()), make_server(database)
    shutil.copytree(store, server.state)
    (server.state / "master.key").chmod(0o600)
    if database:
        server.sql((store / "accounts.sql").read_text())
    clock.move(contents["time"] + 5 - int(time.time()))
    return server, contents


@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_database_of_format_2_opens_whole(make_server, database, clock, is_rotated):
    server, contents = released(make_server, database, clock)
    assert server.audit() == contents["audit"]
    accounts = json.loads(server.operate("account", "list", "--json").stdout)
    sign_ins = {
        event["user"]: event["time"] for event in contents["audit"] if event["type"] == "login_succeeded"
    }
    for entry in accounts:
        dates = entry["user"].pop("created"), entry["user"].pop("lastSignIn")
        assert dates == (entry["created"], sign_ins[entry["id"]])
    assert accounts == contents["accounts"]
    if is_rotated:
        server.operate("rotate-master-key")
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


def test_after_the_upgrade_an_idle_guest_goes_on_and_old_entries_are_kept_a_year_from_then(
    make_server, database, clock
):
    server, contents = released(make_server, database, clock)
    clock.move(400 * 86400)
    assert server.start().refresh(contents["sessions"]["guest"])["user"]["guest"]
    eventually(lambda: "session_expired" in server.events(), "the upkeep", interval=0.2)
    server.operate("audit", "prune")
    assert server.audit()[: len(contents["audit"])] == contents["audit"]
    clock.move(367 * 86400)
    server.operate("audit", "prune")
    assert server.events() == ["audit_pruned"]


def test_a_backup_leaves_the_earlier_format_as_it_is(make_server, database, clock, folder):
    server, _ = released(make_server, database, clock)
    before = server.sql("SELECT * FROM audit ORDER BY id")
    server.operate("backup", folder / "backup")
    assert server.sql("SELECT max(version) FROM biod_version" if database else "PRAGMA user_version") == [
        (2,)
    ]
    assert server.sql("SELECT * FROM audit ORDER BY id") == before
    assert (folder / "backup/master.key").read_bytes() == (server.state / "master.key").read_bytes()


@pytest.mark.parametrize("was_deleted", [False, True])
def test_deleting_an_account_erases_its_details_from_before_the_upgrade(
    make_server, database, clock, was_deleted
):
    server, contents = released(make_server, database, clock)
    account = contents["audit"][0]["user"]
    if was_deleted:
        for table, column in (
            ("account", "id"),
            ("handle", "account"),
            ("session", "account"),
            ("sealed", '"user"'),
        ):
            server.sql(f"DELETE FROM {table} WHERE {column} = ?", account)
    assert server.audit() == contents["audit"]
    server.operate("account", "delete", account, "--yes")
    assert {event["detail"] for event in server.audit("--user", account)} == {"erased", "by the operator"}
    server.operate("audit", "verify")


def test_an_account_that_a_provider_made_under_format_3_has_a_week_from_the_upgrade_to_return(
    make_server, database, clock
):
    """Ada's was made by the provider, and Grace's only connected it. Each has a password. Eve is invited."""
    server, contents = released(make_server, database, clock, version="3-provider")
    server.configure(f"[provider staff]\nissuer = {contents['issuer']}\nclient-id = a\nclient-secret = b")
    assert "eve@example.com" in server.operate("account", "invitations").stdout
    clock.move(6 * 86400)
    server.start().sign_in()
    clock.move(86400)
    server.sign_in(refused="not-allowed")
    server.sign_in("grace@example.com")


@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_database_of_format_3_opens_whole(make_server, database, clock, is_rotated):
    """It has been rotated once, so some of its audit entries are under an earlier key."""
    server, contents = released(make_server, database, clock, version=3)
    assert server.audit() == contents["audit"]
    if is_rotated:
        server.operate("rotate-master-key")
    published = server.start().request("GET", "/.well-known/jwks.json").json()["keys"]
    assert contents["jwks"]["keys"][0] in published
    session = server.refresh(contents["session"])
    token = server.call("POST", "tokens", {"audience": "https://api.example.org"}, session)["token"]
    assert jwt.get_unverified_header(token)["kid"] in [key["kid"] for key in contents["jwks"]["keys"]]
    device, passkey = Device(server, server.sign_in()), Passkey(server, EDDSA)
    device.id, passkey.holder = contents["device"]["id"], contents["passkey"]["holder"]
    passkey.credential = bytes.fromhex(contents["passkey"]["credential"])
    for holder, name in (device, "device"), (passkey, "passkey"):
        holder.key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(contents[name]["key"]))
        assert server.check(holder.sign_in())["email"] == EMAIL
    assert "security_alert_tampering" not in server.events()
    server.operate("audit", "verify")
