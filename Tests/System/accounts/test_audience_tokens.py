"""JWTs for backends, checked with PyJWT, and with Perl's Crypt::JWT."""

import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
import requests
from support import sandbox
from support.browser import Visitor
from support.passkeys import Passkey
from support.server import EMAIL, NEW_PASSWORD, Device, backend
from support.waiting import PATIENCE, eventually

AUDIENCE = "https://api.example.org"
ALGORITHMS = ["EdDSA", "ES256", "RS256"]
PERL = """
use Crypt::JWT qw(decode_jwt);
my ($token, $keys, $algorithm, $issuer, $audience) = @ARGV;
print decode_jwt(
    token => $token, kid_keys => $keys, accepted_alg => $algorithm,
    verify_iss => $issuer, verify_aud => $audience
)->{sub};
"""


def token(server, session, audience=AUDIENCE):
    return server.call("POST", "tokens", {"audience": audience}, session)["token"]


def keys(server):
    published = jwt.PyJWKSet.from_dict(server.request("GET", "/.well-known/jwks.json").json())
    return {key.key_id: key.key for key in published.keys}


def kid(text):
    return jwt.get_unverified_header(text)["kid"]


def claims(text, published, audience=AUDIENCE):
    """The times are left to the caller, since the server's clock may have been moved."""
    options = {"verify_exp": False, "verify_iat": False}
    return jwt.decode(text, published[kid(text)], ALGORITHMS, options, audience=audience)


@pytest.fixture
def example(plain, clock):
    """Sends a token to the backend that the docs show."""
    program = re.search(r"```python\n(.*?)```", (sandbox.PROJECT / "docs/backends.md").read_text(), re.S)[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-c", program, plain.url, AUDIENCE, str(port)]

    def send(text):
        return plain.http.get(
            f"http://127.0.0.1:{port}/", headers={"Authorization": f"Bearer {text}"}, timeout=PATIENCE
        )

    def is_up():
        assert process.poll() is None
        try:
            return send("none").status_code == 401
        except requests.ConnectionError:
            return False

    with subprocess.Popen(command, env=clock.environment) as process:
        try:
            eventually(is_up, "the backend to start", interval=0.05)
            yield send
        finally:
            process.terminate()


def test_the_example_backend_takes_a_token_for_five_minutes_and_only_its_own(
    plain, example, make_server, clock
):
    session, other = plain.register(password=None), make_server().start()
    good = token(plain, session)
    assert example(good).text == f"Hello, {session['user']['id']}\n"
    header, _, signature = good.split(".")
    for bad in (
        token(plain, session, "https://other.example.org"),
        token(other, other.stranger()),
        ".".join([header, token(plain, plain.stranger()).split(".")[1], signature]),
        session["accessToken"],
        session["backendToken"],
    ):
        assert example(bad).status_code == 401
    plain.call("DELETE", "session", session=session)
    plain.stop()
    clock.move(270)
    assert example(good).ok
    clock.move(36)
    assert example(good).status_code == 401


def test_a_token_says_who_signed_in_when_and_how(server, clock):
    before, session, after = server.now(), server.register(), server.now()
    clock.move(100)
    answer = server.call("POST", "tokens", {"audience": f" {AUDIENCE}\n"}, server.refresh(session))
    said = claims(answer["token"], keys(server))
    issued = said.pop("iat")
    assert before <= said.pop("auth_time") <= after and after + 100 <= issued <= server.now()
    assert answer["expiresIn"] == 300
    assert said == {
        "iss": server.url,
        "sub": session["user"]["id"],
        "aud": AUDIENCE,
        "exp": issued + 300,
        "amr": ["pwd"],
        "email_verified": False,
        "guest": False,
    }


def test_a_token_has_the_email_only_once_that_is_verified(server):
    for session, expected in (
        (server.register_verified(password=None), (EMAIL, True, False)),
        (server.allow_guests().call("POST", "guests"), (None, False, True)),
    ):
        said = claims(token(server, session), keys(server))
        assert (said.get("email"), said["email_verified"], said["guest"]) == expected


def test_the_operator_can_keep_tokens_for_backends_from_unverified_accounts(server):
    earlier = server.register(password=None)
    server.configure("unverified-tokens = no").reload()
    session = server.refresh(earlier)
    server.call("POST", "tokens", {"audience": AUDIENCE}, session, refused="not-allowed")
    assert "backendToken" not in session
    for shown in session, backend(earlier):
        server.check(shown, refused="not-allowed")
    server.call("PUT", "account/verification", {"token": server.mailed_token()}, session)
    assert token(server, session) and server.check(backend(server.refresh(session)))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_two_libraries_check_each_algorithm_with_the_keys_that_discovery_names(
    make_server, database, algorithm
):
    server = make_server(database).configure(f"jwt-algorithm = {algorithm.lower()}").start()
    found = server.request("GET", "/.well-known/openid-configuration").json()
    published, session = server.http.get(found["jwks_uri"]), server.stranger()
    assert found["issuer"] == server.url and not {"d", "p", "q"} & published.json()["keys"][0].keys()
    text, other = token(server, session), token(server.restart(), server.register(password=None))
    key = jwt.PyJWKSet.from_json(published.text)[kid(text)].key
    assert (
        jwt.decode(text, key, [algorithm], audience=AUDIENCE, issuer=server.url)["sub"]
        == session["user"]["id"]
    )
    forged = text.rsplit(".", 1)[0] + "." + other.rsplit(".", 1)[1]
    for given, said in (text, session["user"]["id"]), (forged, ""):
        command = ["perl", "-e", PERL, given, published.text, algorithm, server.url, AUDIENCE]
        assert subprocess.run(command, capture_output=True, text=True).stdout == said
    assert kid(other) == kid(text)


def test_each_way_of_signing_in_has_its_amr(plain):
    def methods(session):
        return claims(token(plain, session), keys(plain))["amr"]

    session = plain.register_verified()
    device = Device(plain, session, method="passcode")
    for method in "fpt", "pin", "pwd":
        assert methods(device.sign_in(amr=[method])) == [method]
    assert methods(Passkey(plain).add(session).sign_in()) == ["pop"]
    assert methods(plain.sign_in()) == ["pwd"]
    assert methods(plain.sign_in(secondStep=device.proof())) == ["pwd", "swk", "mfa"]
    assert methods(plain.call("POST", "sign-in/link", {"token": plain.ask_for_link("link")})) == ["otp"]
    reset = {"token": plain.ask_for_link("reset", EMAIL), "password": NEW_PASSWORD}
    assert methods(plain.call("POST", "sign-in/reset", reset)) == ["otp"]
    assert methods(plain.stranger()) == []


def test_a_providers_sign_in_has_its_amr_too(make_server, independent):
    server = make_server().configure(independent.settings("staff")).start()
    independent.add_user("grace", email="grace@example.com", email_verified=True)
    visitor = Visitor(server)
    visitor.get(independent.authorize(visitor.get("/auth/staff").headers["Location"], "grace"))
    assert claims(token(server, visitor.session), keys(server))["amr"] == ["fed"]


def test_a_jwt_is_no_session_token_and_only_a_live_sessions_own_token_gets_one(plain, clock):
    session, form = plain.stranger(), {"audience": AUDIENCE}
    for audience in AUDIENCE, plain.url:
        bearer = {"accessToken": token(plain, session, audience)}
        for method, path in ("GET", "session"), ("POST", "tokens"), ("DELETE", "account"):
            plain.call(method, path, form, bearer, refused="sign-in-required")
        plain.refresh({"refreshToken": bearer["accessToken"]}, refused="sign-in-required")
    plain.call("POST", "tokens", form, backend(session), refused="not-allowed")
    plain.call("POST", "tokens", form, refused="sign-in-required")
    for _ in range(2):  # Each counts as use.
        clock.move(200)
        token(plain, session)
    clock.move(301)
    plain.call("POST", "tokens", form, session, refused="session-expired")
    session = plain.register(password=None)
    plain.operate("account", "lock", EMAIL)
    plain.call("POST", "tokens", form, session, refused="sign-in-required")


def test_a_bad_audience_is_named_and_changes_nothing(plain):
    session = plain.stranger()
    plain.all_mail()
    before = [plain.sql(f"SELECT * FROM {table}") for table in ("sealed", "audit")]
    for bad in (
        "",
        "api.example.org",
        "https://",
        "://x",
        "https://a b",
        "https://é.example",
        "a:" + "b" * 255,
    ):
        problem = plain.call("POST", "tokens", {"audience": bad}, session, refused="invalid-fields")
        assert [error["field"] for error in problem["errors"]] == ["audience"]
    for form in {}, {"audience": None}, {"audience": [AUDIENCE]}:
        assert plain.call("POST", "tokens", form, session, refused="invalid-request")["detail"].startswith(
            "audience "
        )
    assert [plain.sql(f"SELECT * FROM {table}") for table in ("sealed", "audit")] == before
    for good in "http://billing:8080/", "urn:example:API", 'x:","sub":"\\', "a:" + "b" * 254:
        assert claims(token(plain, session, good), keys(plain), good)["sub"] == session["user"]["id"]


@pytest.mark.parametrize("command", ["rotate-signing-key", "rotate-master-key", "ES256", "RS256"])
def test_across_a_rotation_every_valid_token_passes_with_keys_that_are_five_minutes_old(pair, clock, command):
    session = pair[0].stranger()
    with ThreadPoolExecutor() as pool:
        [first] = {kid(text) for text in pool.map(lambda server: token(server, session), pair * 2)}
    tokens, key_sets = [], [keys(pair[1])] * 6
    if command in ALGORITHMS:
        for server, take_up in zip(pair, [pair[0].reload, pair[1].restart], strict=True):
            server.config.write_text(server.config.read_text() + f"jwt-algorithm = {command}\n")
            take_up()
    else:
        pair[0].operate(command)
    for minute in range(22):
        session = pair[0].refresh(session)
        tokens.append(token(pair[minute % 2], session))
        key_sets.append(keys(pair[1 - minute % 2]))
        # With a minute more for clocks that differ.
        for text in tokens[-7:]:
            assert all(claims(text, published) for published in key_sets[-7:])
        clock.move(60)
    assert kid(tokens[0]) == first and list(key_sets[-1]) == [kid(tokens[-1])] != [first]
    assert jwt.get_unverified_header(tokens[-1])["alg"] == (command if command in ALGORITHMS else "EdDSA")
    assert pair[0].events().count("signing_key_rotated") == 1


def test_revoking_withdraws_every_old_key_at_once_and_sessions_go_on(pair):
    session = pair[0].stranger()
    for server in pair:
        token(server, session)
    pair[0].operate("rotate-signing-key")
    old = keys(pair[0])
    assert json.loads(pair[0].operate("rotate-signing-key", "--revoke", "--json").stdout)["signsFrom"]
    for server in pair:
        published = keys(server)
        assert len(old) == 2 and not old.keys() & published.keys()
        assert claims(token(server, session), published)
    assert pair[0].sql("SELECT count(*) FROM sealed WHERE kind = 'signing key'") == [(1,)]


@pytest.mark.parametrize("record", ["kind = 'signing key'", "name = 'signing keys'"])
def test_the_key_outlasts_a_restart_and_one_that_was_altered_is_reported_and_replaced(server, record):
    session = server.stranger()
    first = token(server, session)
    assert kid(token(server.restart(), session)) == kid(first)
    server.stop()
    server.sql(f"UPDATE sealed SET box = substr(box, 2) WHERE {record}")
    second = token(server.start(), session)
    assert kid(second) != kid(first) and claims(second, keys(server))
    assert server.events().count("security_alert_tampering") == 1
