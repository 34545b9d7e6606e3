"""Stores and backups that were written once. Every later version must open them whole, so never write one
again: when the format changes, add another beside it. Their keys guard nothing.

Uids differ between machines, so the users are root and names that have no account.
"""

import base64
import json
import os
import subprocess
from pathlib import Path

import jwt
import pytest
from fido2.utils import websafe_decode
from fido2.webauthn import AttestedCredentialData
from support import pam
from support.ctap import Key
from support.daemon import finish, outcome
from support.desktop import finger_login

STORE = Path(__file__).parents[1] / "stores/daemon-1"
CONTENTS = json.loads((STORE / "contents.json").read_text())
SECRETS = {"empty": b"", "mail": b"hunter2", "tökén": bytes(range(256)) * 20, "vault": b"by finger"}


def check_audit(daemon, contents=CONTENTS):
    assert daemon.json("audit")[: len(contents["audit"])] == contents["audit"]
    assert "security_alert_tampering" not in daemon.events()
    daemon.ctl("audit", "verify")


def check_credentials(daemon):
    assert daemon.status("root")["fingers"] == ["left-thumb", "right-index-finger"]
    assert finger_login(daemon, touch="two", user="root") == pam.SUCCESS
    for proof in {"finger": "right-index-finger"}, {"passcode": "271828"}:
        assert outcome(daemon.ask("Verify", touch="one", proof=proof)) == "yes"
    assert daemon.status("no-account-gone")["fingers"] == []


def check_lockouts(daemon):
    assert outcome(daemon.ask("Verify", user="no-account-locked", touch="three")) == "LockedOut"
    # This one has had three wrong tries of each kind.
    for proof, wrong in ({"tries": 1}, "WrongFinger"), ({"passcode": "999000"}, "WrongPasscode"):
        replies = [daemon.ask("Verify", user="no-account-clumsy", touch="one", proof=proof) for _ in range(2)]
        assert [outcome(reply) for reply in replies] == [wrong, "LockedOut"]


def check_keys(daemon):
    assert daemon.ask("ListKeys")["parameters"]["keys"] == CONTENTS["keys"]
    keys = {key["name"]: key for key in CONTENTS["keys"]}
    for name in "device", "bank":
        signed = daemon.ask("Sign", key=name, audience="app", nonce="n", touch="two")["parameters"]
        jwt.decode(signed["statement"], jwt.PyJWK(keys[name]["jwk"]).key, ["EdDSA"], audience="app")
    assert outcome(daemon.ask("Sign", key="lost", audience="app", nonce="n")) == "Invalidated"
    (daemon.folder / "key.pub").write_text(keys["github"]["ssh"])
    environment = os.environ | {"SSH_AUTH_SOCK": str(daemon.runtime / "ssh-agent.sock")}
    daemon.reader.wait_until_closed()
    ssh = subprocess.Popen(["ssh-add", "-T", daemon.folder / "key.pub"], env=environment)
    daemon.reader.touch("two")
    assert finish(ssh).returncode == 0


def check_secrets(daemon):
    listed = {
        secret["name"]: (secret["policy"], secret["usable"]) for secret in daemon.json("secret", "list")
    }
    policies = {"empty": "open", "lost": "finger", "mail": "owner", "tökén": "open", "vault": "finger"}
    assert listed == {name: (policy, name != "lost") for name, policy in policies.items()}
    for name, value in SECRETS.items():
        assert (
            base64.b64decode(daemon.ask("GetSecret", name=name, touch="two")["parameters"]["value"]) == value
        )


@pytest.mark.parametrize("way", ["as it is", "rotated", "from its backup"])
def test_the_first_versions_store_opens_whole(make_daemon, way):
    daemon = make_daemon("device")
    if way == "from its backup":
        daemon.start().ctl("restore", STORE.with_name("backup-1"), input="guards nothing\n")
    else:
        daemon.put_back({name: (STORE / name).read_bytes() for name in ("biod.db", "master.key")})
        assert daemon.start().json("audit", "verify") == {"entries": len(CONTENTS["audit"])}
    if way == "rotated":
        daemon.ctl("rotate-master-key")
    for check in check_credentials, check_lockouts, check_keys, check_secrets, check_audit:
        check(daemon)


@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_store_of_format_2_opens_whole(make_daemon, is_rotated):
    """It is the first version's, with a passkey and a keyring's password, rotated twice and pruned."""
    daemon, store = make_daemon("device"), STORE.with_name("daemon-2")
    contents = json.loads((store / "contents.json").read_text())
    daemon.put_back({name: (store / name).read_bytes() for name in ("biod.db", "master.key")})
    assert daemon.start().json("audit", "verify") == {"entries": len(contents["audit"])}
    if is_rotated:
        daemon.ctl("rotate-master-key")
    for check in check_credentials, check_lockouts, check_keys, check_secrets:
        check(daemon)
    assert daemon.status("root")["keyring"] == "finger"
    assert daemon.passkeys("root") == contents["passkeys"]
    key, credential = Key(daemon, "root"), AttestedCredentialData(websafe_decode(contents["credential"]))
    signed = key.ctap.get_assertion("example.org", bytes(32))
    signed.verify(bytes(32), credential.public_key)
    assert not signed.auth_data.is_backup_eligible()
    assert [daemon.status(user)["passkeyDevice"] for user in ("root", "alice")] == [True, False]
    check_audit(daemon, contents)
    daemon.ctl("passkey", "delete", contents["passkeys"][0]["id"], touches=["one"])
    assert daemon.status("root")["passkeyDevice"]
    key.device.close()
