"""biod as a security key, through python-fido2 and libfido2's tools."""

import base64
import json
import os
import subprocess
import threading
from contextlib import ExitStack, closing

import pytest
from fido2.attestation import PackedAttestation
from fido2.cose import CoseKey
from fido2.ctap2 import ClientPin, CredentialManagement
from fido2.ctap2.pin import PinProtocolV1, PinProtocolV2
from fido2.utils import sha256, websafe_encode
from support.clock import speed_up
from support.ctap import Key, Site, as_terminal, refused
from support.memory import peak_memory
from support.waiting import eventually

HASH = bytes(32)
ES256 = {"type": "public-key", "alg": -7}
REGISTER, SIGN_IN, MANAGE = 1, 2, 4
PRESENT, VERIFIED, BACKUP_ELIGIBLE, HAS_CREDENTIAL = 0x01, 0x04, 0x08, 0x40
SIGNED = PRESENT | VERIFIED | BACKUP_ELIGIBLE


@pytest.fixture
def key(biod):
    key = Key(biod)
    yield key
    key.device.close()


def make(key, site="example.org", account="alice", algorithm=-7, **options):
    user, algorithms = (
        {"id": account.encode()[:64], "name": account},
        [{"type": "public-key", "alg": algorithm}],
    )
    return key.ctap.make_credential(HASH, {"id": site}, user, algorithms, **options)


def named(attestation):
    return [{"type": "public-key", "id": attestation.auth_data.credential_data.credential_id}]


def token(key, permissions, site="example.org", protocol=PinProtocolV2):
    """The options with which a request shows a new token."""
    secret = ClientPin(key.ctap, protocol()).get_uv_token(permissions, site)
    return {"pin_uv_param": protocol().authenticate(secret, HASH), "pin_uv_protocol": protocol.VERSION}


def manager(key, site=None):
    return CredentialManagement(key.ctap, PinProtocolV2(), ClientPin(key.ctap).get_uv_token(MANAGE, site))


def listed(biod, user="alice"):
    return [(entry["site"], entry["account"]) for entry in biod.passkeys(user)]


@pytest.mark.parametrize("verification", ["required", "discouraged"])
@pytest.mark.parametrize("discoverable", ["required", "discouraged"])
def test_a_registration_and_a_sign_in_each_take_one_touch(biod, key, verification, discoverable):
    site = Site(key)
    credential = site.register(verification=verification, resident_key_requirement=discoverable)
    assert key.touches == 1
    (response,) = site.sign_in(None if discoverable == "required" else [credential], verification)
    assert (key.touches, response.response.authenticator_data.counter) == (2, 0)
    assert [request["action"] for request in key.shown] == [
        "make a passkey for example.org",
        "sign in to example.org",
    ]
    assert [event for event in biod.events() if "passkey" in event] == ["passkey_created", "passkey_signed"]


@pytest.mark.parametrize("algorithm", [-7, -8])
@pytest.mark.parametrize("protocol", [PinProtocolV1, PinProtocolV2])
def test_each_algorithm_and_protocol(key, algorithm, protocol):
    made = make(key, algorithm=algorithm, **token(key, REGISTER, protocol=protocol))
    PackedAttestation().verify(made.att_stmt, made.auth_data, HASH)
    assert made.auth_data.flags == SIGNED | HAS_CREDENTIAL
    signed = key.ctap.get_assertion(
        "example.org", HASH, named(made), **token(key, SIGN_IN, protocol=protocol)
    )
    signed.verify(HASH, CoseKey.parse(made.auth_data.credential_data.public_key))
    assert (signed.auth_data.flags, key.touches) == (SIGNED, 2)


def test_libfido2s_tools_register_sign_in_and_list(key):
    def run(*command, lines=()):
        done = subprocess.run(
            command, input="".join(f"{line}\n" for line in lines), text=True, capture_output=True
        )
        assert done.returncode == 0, done
        return done.stdout.splitlines()

    challenge, account = (base64.b64encode(os.urandom(32)).decode() for _ in range(2))
    with as_terminal(key) as device:
        made = run("fido2-cred", "-M", "-r", device, lines=[challenge, "example.org", "alice", account])
        _, *public_key = run("fido2-cred", "-V", lines=made)
        signed = run("fido2-assert", "-G", "-r", "-t", "uv=true", device, lines=[challenge, "example.org"])
        assert "example.org" in run("fido2-token", "-L", "-r", device)[0]
    (key.daemon.folder / "public.pem").write_text("\n".join(public_key))
    run("fido2-assert", "-V", "-p", "-v", key.daemon.folder / "public.pem", lines=signed[:4])
    assert key.touches == 3


def test_with_several_accounts_the_browser_chooses_unless_the_person_has(biod, key):
    site = Site(key)
    for account in "work", "home", "work":
        site.register(account)
    assert [response.response.user_handle for response in site.sign_in()] == [b"work", b"home"]
    assert (key.touches, key.shown[-1]["accounts"]) == (4, ["work", "home"])

    def choose(request):
        assert "error" in biod.ask("ChooseAccount", user="alice", id=request["id"], account=2)
        biod.ask("ChooseAccount", user="alice", id=request["id"], account=1)
        biod.reader.touch("one")

    key.answer = choose
    for options in dict, lambda: token(key, SIGN_IN):
        (signed,) = key.ctap.get_assertions("example.org", HASH, **options())
        assert (signed.user["id"], signed.user_selected) == (b"home", True)


def test_a_tokens_touch_counts_once_and_for_its_site_alone(key):
    for site in "example.org", "example.net":
        make(key, site, options={"rk": True})
    shown = token(key, SIGN_IN)
    with refused("PIN_AUTH_INVALID"):
        key.ctap.get_assertion("example.net", HASH, **shown)
    with refused("PIN_AUTH_INVALID"):
        make(key, **shown)
    with refused("PIN_AUTH_INVALID"):
        key.ctap.get_assertion("example.org", b"\1" * 32, **shown)
    probe = key.ctap.get_assertion("example.org", HASH, options={"up": False}, **shown)
    assert probe.auth_data.flags == BACKUP_ELIGIBLE
    assert (key.ctap.get_assertion("example.org", HASH, **shown).auth_data.flags, key.touches) == (SIGNED, 3)
    with refused("PIN_AUTH_INVALID"):
        key.ctap.get_assertion("example.org", HASH, **shown)


def test_the_prf_is_steady_and_differs_by_salt_passkey_and_verification(key):
    site = Site(key)
    first, second = (site.register(account, extensions={"prf": {}}) for account in ("one", "two"))

    def prf(credential, salt, verification="required"):
        (response,) = site.sign_in([credential], verification, extensions={"prf": {"eval": {"first": salt}}})
        return response.client_extension_results.prf.results.first

    secrets = [prf(first, b"a"), prf(first, b"b"), prf(second, b"a"), prf(first, b"a", "discouraged")]
    assert (len(set(secrets)), prf(first, b"a")) == (4, secrets[0])


def test_no_passkey_serves_another_site_or_user(biod, key):
    made = make(key, options={"rk": True})
    biod.enroll("bob")
    bobs = Key(biod, "bob")
    for client, site in (key, "example.net"), (bobs, "example.org"):
        for allowed in named(made), None:
            with refused("INVALID_CREDENTIAL"):
                client.ctap.get_assertion(site, HASH, allowed)
    assert (listed(biod, "bob"), manager(bobs).enumerate_rps()) == ([], [])
    biod.ctl("passkey", "delete", websafe_encode(named(made)[0]["id"]), by="bob", expect=1)
    bobs.device.close()


def test_an_excluded_passkey_is_told_only_after_a_touch(biod, key):
    made = make(key)
    with refused("CREDENTIAL_EXCLUDED"):
        make(key, exclude_list=named(made))
    assert (key.touches, len(listed(biod))) == (2, 1)


def test_asking_only_for_a_touch_stores_nothing_and_shows_no_site(biod, key):
    for site in ".dummy", "make.me.blink":
        make(key, site)
    with refused("PIN_NOT_SET"):
        make(key, pin_uv_param=b"", pin_uv_protocol=1)
    key.ctap.selection()
    # As libfido2 asks, when OpenSSH has two keys to choose from.
    key.ctap.make_credential(sha256(b""), {"id": "localhost"}, {"id": b"\1", "name": "dummy"}, [ES256])
    assert {(request["action"], request.get("item")) for request in key.shown} == {
        ("use biod as your security key", None)
    }
    assert (key.touches, listed(biod)) == (5, [])


@pytest.mark.parametrize("proof", [{"passcode": "271828"}, {"password": "correct horse"}])
def test_with_the_fingers_locked_the_dialog_takes_the_passcode_or_password(biod, key, proof):
    biod.set_passcode()
    biod.lock_out()
    key.answer = lambda request: biod.ask("Approve", user="alice", id=request["id"], proof=proof)
    Site(key).register()


def test_denying_cancelling_and_hanging_up_each_free_the_reader(biod, key):
    key.answer = lambda request: biod.ask("Deny", user="alice", id=request["id"])
    with refused("USER_ACTION_TIMEOUT"):
        make(key)
    cancel = threading.Event()
    key.answer = lambda request: eventually(biod.reader.is_open) and cancel.set()
    with refused("KEEPALIVE_CANCEL"):
        make(key, event=cancel)
    biod.reader.wait_until_closed()
    key.answer = lambda request: eventually(biod.reader.is_open) and key.wire.connection.shutdown(2)
    with pytest.raises(ConnectionResetError):
        make(key)
    biod.reader.wait_until_closed()
    assert listed(biod) == []


def test_a_client_lists_renames_and_deletes(biod, key):
    for site, account in ("example.org", "one"), ("example.org", "two"), ("example.net", "one"):
        make(key, site, account, options={"rk": True})
    make(key, "ssh:")
    passkeys = manager(key)
    assert passkeys.get_metadata() == {1: 3, 2: 1996}
    assert sorted(entry[3]["id"] for entry in passkeys.enumerate_rps()) == ["example.net", "example.org"]
    two, one = passkeys.enumerate_creds(sha256(b"example.org"))
    passkeys.update_user_info(two[7], {"id": b"two", "name": "second"})
    passkeys.delete_cred(one[7])
    assert sorted(listed(biod)) == [("example.net", "one"), ("example.org", "second"), ("ssh:", "alice")]
    elsewhere = manager(key, "example.net")
    for attempt in elsewhere.enumerate_rps, lambda: elsewhere.delete_cred(two[7]):
        with refused("PIN_AUTH_INVALID"):
            attempt()


def test_biodctl_deletes_one_after_a_touch(biod, key):
    made = make(key)
    (entry,) = biod.passkeys()
    assert entry["id"] == websafe_encode(named(made)[0]["id"])
    biod.ctl("passkey", "delete", entry["id"], by="alice", touches=["one"])
    with refused("INVALID_CREDENTIAL"):
        key.ctap.get_assertion("example.org", HASH, named(made))


def test_a_reset_takes_the_password_in_biods_own_dialog(biod, key):
    biod.set_passcode()
    make(key)
    biod.reader.wait_until_closed()

    def answer(request):
        assert (request["methods"], biod.reader.is_open()) == (["password"], False)
        assert "error" in biod.ask("Approve", user="alice", id=request["id"], proof={"passcode": "271828"})
        assert len(listed(biod)) == 1
        biod.ask("Approve", user="alice", id=request["id"], proof={"password": "correct horse"})

    key.answer = answer
    key.ctap.reset()
    assert listed(biod) == []


def test_a_reset_loses_no_audit_entry_and_leaves_no_passkey_of_many(biod, key):
    for number in range(140):
        make(key, f"site{number}.example")
    key.answer = lambda request: biod.ask(
        "Approve", user="alice", id=request["id"], proof={"password": "correct horse"}
    )
    key.ctap.reset()
    assert biod.sql("SELECT name FROM sealed WHERE kind LIKE 'passkey%'") == []
    assert len(biod.json("audit", "--type", "passkey_deleted")) == 140


def test_names_stay_text_and_are_sealed(biod, key):
    make(key, "ex\x1b[2Jample\u202e.org", "al\nice" + "\u00e9" * 100, options={"rk": True})
    shown = json.dumps(key.shown, ensure_ascii=False) + biod.ctl(
        "passkey", "list", by="alice", touches=["one"]
    ).stdout.rstrip("\n")
    assert "ex?[2Jample?.org" in shown and "al?ice" + "\u00e9" * 29 + '"' in shown and shown.isprintable()
    assert not any(b"ample" in content for content in biod.files().values())


def test_a_passkey_outlasts_a_kill_a_new_finger_a_rotation_and_a_restore(biod, key):
    site = Site(key)
    site.register()
    biod.kill()
    biod.start().enroll(name="left-thumb", finger="two")
    biod.ctl("rotate-master-key")
    passphrase, backup = "a long enough passphrase for it\n", biod.folder / "backup"
    biod.ctl("backup", backup, input=passphrase)
    biod.ctl("forget", "--user", "alice")
    assert listed(biod) == []
    biod.ctl("restore", backup, "--yes", input=passphrase)
    again = Site(after := Key(biod))
    again.credentials = site.credentials
    again.sign_in()
    after.device.close()


def test_without_a_finger_or_passcode_there_is_no_verification_and_no_passkey(fresh):
    key = Key(fresh)
    assert key.ctap.info.options["uv"] is False
    with refused("OPERATION_DENIED"):
        make(key)
    key.device.close()


def test_ssh_finds_a_key_silently_and_gets_an_error_for_a_signature_with_no_touch(key):
    allowed = named(make(key, "ssh:"))
    for probe in sha256(bytes(32)), bytes(32), sha256(b""):
        assert key.ctap.get_assertion("ssh:", probe, allowed, options={"up": False}).credential == allowed[0]
    with refused("UNSUPPORTED_OPTION"):
        key.ctap.get_assertion("ssh:", sha256(b"a commit"), allowed, options={"up": False})
    # Chromium probes with the hash of its real request.
    key.ctap.get_assertion("example.org", sha256(b"a challenge"), named(make(key)), options={"up": False})
    assert key.touches == 2


def test_clients_at_a_site_with_many_accounts_keep_little_memory(biod, key):
    site = "a" * 253
    for number in range(100):
        make(key, site, f"{number:064}", options={"rk": True})
    with ExitStack() as stack:
        clients = [stack.enter_context(closing(Key(biod))) for _ in range(100)]
        before = peak_memory(biod)
        for client in clients:
            first = client.ctap.get_assertion(site, HASH, options={"up": False})
            assert (first.number_of_credentials, first.user["id"]) == (100, b"%064d" % 99)
        assert peak_memory(biod) - before < 3
        assert clients[0].ctap.get_next_assertion().user["id"] == b"%064d" % 98


class TestBesideAnotherKey:
    """Chromium cancels every key at NO_CREDENTIALS or OPERATION_DENIED, or any answer for its dummy site."""

    others = [{"type": "public-key", "id": bytes(96)}]

    def test_with_no_passkey_for_a_request_it_drops_out_and_asks_for_no_finger(self, key):
        make(key, "example.net", options={"rk": True})
        for site, allowed in ("example.net", self.others), ("example.org", None):
            for options in {}, {"uv": True}:
                with refused("INVALID_CREDENTIAL"):
                    key.ctap.get_assertion(site, HASH, allowed, options=options)
                with refused("NO_CREDENTIALS"):
                    key.ctap.get_assertion(site, HASH, allowed, options=options | {"up": False})
        with refused("NO_CREDENTIALS"):
            token(key, SIGN_IN)
        assert key.touches == 1

    @pytest.mark.parametrize("site", ["ssh:", "pam://laptop", "io.systemd.cryptsetup", "io.systemd.home"])
    def test_other_programs_hear_the_one_status_at_which_they_try_the_next_key(self, key, site):
        with refused("NO_CREDENTIALS"):
            key.ctap.get_assertion(site, HASH, self.others)
        with refused("NO_CREDENTIALS"):
            token(key, SIGN_IN, site)
        assert key.touches == 0

    @pytest.mark.parametrize("present, miss", [(True, "INVALID_CREDENTIAL"), (False, "NO_CREDENTIALS")])
    def test_chromiums_blink_after_a_miss_gets_no_answer_until_it_is_cancelled(self, key, present, miss):
        with refused(miss):
            key.ctap.get_assertion("example.org", HASH, self.others, options={"up": present})
        cancel = threading.Event()
        with refused("KEEPALIVE_CANCEL"):
            make(key, ".dummy", event=cancel, on_keepalive=lambda status: cancel.set())
        assert key.touches == 0

    def test_a_browser_that_has_chosen_biod_hears_of_a_miss_with_no_further_touch(self, key):
        make(key)
        shown = token(key, SIGN_IN)
        for options, dummy in ({"options": {"up": False}}, "make.me.blink"), (shown, ".dummy"):
            with refused("NO_CREDENTIALS"):
                key.ctap.get_assertion("example.org", HASH, self.others, **options)
            with refused("USER_ACTION_TIMEOUT"):
                make(key, dummy)
        assert key.touches == 2

    def test_no_id_is_too_long_to_be_asked_about(self, key):
        info = key.ctap.info
        allowed = [{"type": "public-key", "id": bytes(info.max_cred_id_length)}] * info.max_creds_in_list
        assert info.max_cred_id_length == 1023
        make(key, "a" * 253, "b" * 64, exclude_list=allowed)

    def test_turning_down_any_request_drops_out(self, biod, key):
        make(key, options={"rk": True})
        key.answer = lambda request: biod.ask("Deny", user="alice", id=request["id"])
        for request in [
            lambda: token(key, SIGN_IN),
            lambda: token(key, REGISTER),
            lambda: key.ctap.get_assertion("example.org", HASH),
            key.ctap.selection,
        ]:
            with refused("USER_ACTION_TIMEOUT"):
                request()


class TestTurningItOn:
    def test_only_the_commands_change_it(self, biod, key):
        made = make(key)
        assert biod.status()["passkeyDevice"] is False
        assert "Passkeys are on. Choose" in biod.ctl("passkey", "enable", by="alice").stdout
        biod.ctl("passkey", "delete", websafe_encode(named(made)[0]["id"]), by="alice", touches=["one"])
        biod.restart()
        assert [biod.status(user)["passkeyDevice"] for user in ("alice", "bob")] == [True, False]
        biod.ctl("passkey", "disable", "--user", "alice", by="bob", expect=1)
        assert biod.json("passkey", "disable", by="alice") == {"passkeyDevice": False}
        assert biod.status()["passkeyDevice"] is False
        assert [name for name in biod.events() if "passkeys" in name] == [
            "passkeys_enabled",
            "passkeys_disabled",
        ]

    def test_with_no_finger_it_says_what_is_missing(self, fresh):
        assert "biodctl enroll" in fresh.ctl("passkey", "enable", by="alice").stdout

    @pytest.mark.parametrize("answer, is_on", [("", False), (" Y", True)])
    def test_the_first_enrolment_offers_it(self, fresh, answer, is_on):
        terminal = fresh.on_terminal("biodctl enroll && echo done")
        terminal.expect("Password for alice: ")
        terminal.sendline("correct horse")
        for _ in range(6):
            fresh.reader.touch("one")
        for prompt, typed in ("Choose 1 to 3", ""), ("USB security key.*Turn passkeys on", answer):
            terminal.expect(prompt)
            terminal.sendline(typed)
        terminal.expect("done")
        assert fresh.status()["passkeyDevice"] is is_on


def test_a_browsers_request_outlasts_the_readers_pause_but_other_programs_do_not(biod):
    biod.stop()
    key = Key(speed_up(biod, 10).start())

    def pick_once_paused(request):
        eventually(lambda: biod.requests()[0].get("reader", {}).get("wait") == "paused", "the pause")
        biod.reader.wait_until_closed()
        biod.ask("Pick", user="alice", id=request["id"])
        biod.reader.touch("one")

    key.answer = pick_once_paused
    make(key)
    key.answer = lambda request: None
    for site in "pam://laptop", "io.systemd.home":
        with refused("USER_ACTION_TIMEOUT"):
            make(key, site)
    key.close()
