"""Enrol a finger, sign a challenge, log in."""

import json

import jwt
import pytest
from support import pam, sandbox
from support.daemon import Daemon


def verified(daemon, statement, audience, user="alice"):
    """The claims, as checked by PyJWT against the key that the daemon shows."""
    key = daemon.json("key", "show", "device", "--user", user)
    assert jwt.get_unverified_header(statement.strip())["kid"] == key["kid"]
    return jwt.decode(statement.strip(), jwt.PyJWK(key).key, algorithms=["EdDSA"], audience=audience)


def test_a_finger_signs_a_statement_that_another_library_verifies(any_reader):
    any_reader.enroll()
    finger = any_reader.reader.FINGERS[0]
    signed = any_reader.ctl("sign", "--audience", "https://example.com", "n-1", by="alice", touches=[finger])
    claims = verified(any_reader, signed.stdout, "https://example.com")
    assert claims == {
        "aud": "https://example.com",
        "nonce": "n-1",
        "amr": ["fpt"],
        "iat": claims["iat"],
        "exp": claims["iat"] + 120,
    }


def test_only_the_enrolled_finger_logs_in(any_reader):
    any_reader.enroll()
    right, wrong = any_reader.reader.FINGERS[:2]
    login = pam.Login(any_reader, pam.alone(any_reader, "mode=finger")).expect("info", "finger")
    any_reader.reader.touch(wrong)
    login.expect("error", "Not recognised").expect("info", "finger")
    any_reader.reader.touch(right)
    assert login.result() == pam.SUCCESS
    assert any_reader.events() == ["key_created", "finger_enrolled", "invalid_finger", "login_succeeded"]


def test_any_of_a_users_fingers_answers_and_nobody_elses(any_reader):
    first, second, bobs = any_reader.reader.FINGERS[:3]
    any_reader.enroll("alice", "right-index", first)
    any_reader.enroll("alice", "left-thumb", second)
    any_reader.enroll("bob", "right-index", bobs)
    for finger in first, second:
        any_reader.ctl("verify", by="alice", touches=[finger])
    any_reader.ctl("verify", "--with", "finger", by="alice", touches=[bobs] * 3, expect=1)


@pytest.mark.parametrize(
    "method, line, amr", [("passcode", "271828", "pin"), ("password", "correct horse", "pwd")]
)
def test_the_statement_names_the_method(biod, method, line, amr):
    biod.set_passcode()
    signed = biod.ctl("sign", "--audience", "app", "--with", method, "n", by="alice", input=line + "\r\n")
    assert verified(biod, signed.stdout, "app")["amr"] == [amr]


def test_a_statement_does_not_verify_against_another_users_key(biod):
    biod.enroll("bob", finger="two")
    signed = biod.ctl("sign", "--audience", "app", "n", by="bob", touches=["two"])
    with pytest.raises(jwt.InvalidTokenError):
        key = jwt.PyJWK(biod.json("key", "show", "device", by="alice")).key
        jwt.decode(signed.stdout.strip(), key, algorithms=["EdDSA"], audience="app")


def test_callers_text_stays_text_in_a_statement(biod):
    nonce = '-"},"amr":["pwd"]\\ \u00e9\n'
    signed = biod.ctl("sign", "--audience", 'a"b', "--", nonce, by="alice", touches=["one"])
    claims = verified(biod, signed.stdout, 'a"b')
    assert (claims["nonce"], claims["amr"]) == (nonce, ["fpt"])


def test_the_daemons_own_audience_cannot_be_signed_for(biod):
    assert "own" in biod.ctl("sign", "--audience", "biod:login", "n", by="alice", expect=1).stderr


def test_root_cannot_sign_without_the_user(biod):
    words = "sign", "--audience", "app", "--user", "alice", "--with", "password", "n"
    assert biod.ctl(*words, input=sandbox.PASSWORDS["root"] + "\n", expect=1).stdout == ""


def test_the_three_key_formats_are_one_key(biod):
    from cryptography.hazmat.primitives import serialization

    def shown(form):
        return biod.ctl("key", "show", "device", "--format", form, by="alice").stdout.encode()

    keys = [
        jwt.PyJWK(json.loads(shown("jwk"))).key,
        serialization.load_pem_public_key(shown("pem")),
        serialization.load_ssh_public_key(shown("ssh")),
    ]
    raw = serialization.Encoding.Raw, serialization.PublicFormat.Raw
    assert len({key.public_bytes(*raw) for key in keys}) == 1


@pytest.mark.parametrize("recording", ["aes3500", "nb1010", "elan"])
def test_recorded_image_readers_enrol_and_log_in(folder, recording):
    readers = sandbox.SHARED / "readers"
    if not readers.exists():
        pytest.skip("needs the recordings in ../shared/readers")
    daemon = Daemon(folder)
    daemon.wrapper = [readers / "replay", readers / recording]
    daemon.environment["FP_DRIVERS_ALLOWLIST"] = recording
    try:
        daemon.start().ctl("enroll", "--user", "alice")
        for _ in range(2):
            assert pam.Login(daemon, pam.alone(daemon, "mode=finger")).result() == pam.SUCCESS
        signed = daemon.ctl("sign", "--audience", "app", "n", by="alice")
        assert verified(daemon, signed.stdout, "app")["amr"] == ["fpt"]
    finally:
        daemon.stop()
