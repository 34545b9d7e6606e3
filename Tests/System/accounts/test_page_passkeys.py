"""The rules for passkeys, at the level of HTTP. test_pages.py has them in Chromium."""

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from support.passkeys import (
    EDDSA,
    ES256,
    HAS_CREDENTIAL,
    HAS_EXTENSIONS,
    PRESENT,
    RS256,
    VERIFIED,
    Passkey,
    Script,
    cose_key,
    text,
)
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device


def listed(server, session):
    return server.call("GET", "passkeys", session=session)


def test_each_algorithm_is_added_signs_in_and_is_revoked_with_its_sessions(server):
    session = server.register()
    passkeys = [Passkey(server, algorithm).add(session) for algorithm in (ES256, EDDSA, RS256)]
    assert "/account" in server.notice("A passkey was added")
    server.operate("rotate-master-key")
    for passkey in passkeys:
        assert "lastUsed" not in listed(server, session)[0]
        assert server.check(own := passkey.sign_in())["email"] == EMAIL
        assert "lastUsed" in listed(server, session)[0]
        server.call("DELETE", f"passkeys/{passkey.id}", session=session)
        server.check(own, refused="sign-in-required")
        passkey.sign_in(refused="unknown-device")
    assert [event["type"] for event in server.audit() if event.get("device") == passkeys[1].id] == [
        "passkey_added",
        "login_succeeded",
        "session_revoked",
        "passkey_revoked",
    ]


def test_the_key_is_taken_from_the_authenticator_data_whatever_follows_it(server):
    script, passkey = Script(server, server.register()), Passkey(server)
    flags, cred_protect = PRESENT | VERIFIED | HAS_CREDENTIAL | HAS_EXTENSIONS, b"\xa1\x6bcredProtect\x02"
    script.call("/account/passkey", **passkey.creation(script, flags, extensions=cred_protect))
    passkey.sign_in()


def test_a_sign_in_is_checked_in_every_part(plain):
    session, stranger = plain.register(), plain.stranger()
    passkey, other = Passkey(plain).add(session), Passkey(plain).add(stranger)
    for named, changes in [
        ("origin", {"origin": "https://example.com"}),
        ("origin", {"origin": f"http://localhost:{plain.port + 1}"}),
        ("origin", {"crossOrigin": True}),
        ("type", {"type": "webauthn.create"}),
        ("challenge", {"challenge": text(bytes(32))}),
        ("not for localhost", {"site": "example.com"}),
        ("finger, face or PIN", {"flags": PRESENT}),
        ("finger, face or PIN", {"flags": VERIFIED}),
        ("signature", {"flags": PRESENT | VERIFIED | HAS_EXTENSIONS, "extensions": b"\xa0"}),
    ]:
        assert named in passkey.sign_in("invalid-statement", **changes)["detail"]
    script = Script(plain)
    for name in "userHandle", "signature":
        form = passkey.assertion(script) | {name: other.assertion(script)[name]}
        assert name in script.call("/sign-in/passkey", "invalid-statement", **form)["detail"]
    assert plain.events().count("invalid_passkey") == 11
    plain.call("DELETE", f"passkeys/{passkey.id}", session=stranger, refused="not-found")
    passkey.sign_in()


def test_a_challenge_works_once_in_five_minutes_for_whoever_asked_at_any_instance(pair, clock):
    first, second = pair
    second.configure(f"public-url = http://localhost:{first.port}").reload()
    passkey, script = Passkey(first).add(session := first.register()), Script(first)

    def refuses(script, path, form):
        kind = "invalid-statement" if "sign-in" in path else "invalid-fields"
        assert "challenge" in script.call(path, kind, **form)["detail"]

    form = passkey.assertion(script)
    refuses(Script(first), "/sign-in/passkey", form)
    script.call(second.url + "/sign-in/passkey", **form)
    refuses(script, "/sign-in/passkey", form)

    adding = Script(first, session)
    form = Passkey(first).creation(adding)
    refuses(script, "/account/passkey", form)
    for_signing_in = adding.call("/sign-in/passkey/challenge")["challenge"]
    refuses(adding, "/account/passkey", Passkey(first).creation(adding, challenge=for_signing_in))
    adding.call("/account/passkey", **form)
    refuses(adding, "/account/passkey", form)

    form = passkey.assertion(script)
    clock.move(300)
    refuses(script, "/sign-in/passkey", form)


def test_a_counter_may_stay_at_zero_and_otherwise_must_rise(plain):
    passkey = Passkey(plain).add(plain.register())
    for counter in 0, 0, 7, 8:
        passkey.sign_in(counter=counter)
    for counter in 8, 3, 0:
        assert "counter" in passkey.sign_in("invalid-statement", counter=counter)["detail"]


def test_bad_input_names_its_field_and_changes_nothing(plain):
    script, passkey = Script(plain, session := plain.register()), Passkey(plain)
    good = passkey.creation(script)
    faults = [(name, value) for name in good if name != "name" for value in ["", "é", "AAAA", "A" * 6000]]
    faults += [
        ("name", " "),
        ("name", "x" * 201),
        ("id", text(bytes(32))),
    ]

    def refusal(path, form):
        answer = script.send(
            "POST", path, {"Accept": "*/*"}, data={"csrf": script.cookies["biod-form"]} | form
        )
        assert (
            answer.status_code in (400, 422) and answer.headers["Content-Type"] == "application/problem+json"
        )
        return answer.json()["detail"].lower()

    for name, value in faults:
        assert name.lower() in refusal("/account/passkey", good | {name: value})
    sound, small = cose_key(passkey.key, ES256), cose_key(rsa.generate_private_key(65537, 1024), RS256)
    for key in small, sound | {3: -35}, sound | {3: EDDSA}, sound | {-1: 2}, sound | {-3: sound[-2]}, [1]:
        assert "p-256" in refusal("/account/passkey", passkey.creation(script, key=key))
    for named, changes in [
        ("origin", {"origin": "https://example.com"}),
        ("type", {"type": "webauthn.get"}),
        ("not for localhost", {"site": "example.com"}),
        ("finger, face or pin", {"flags": PRESENT | HAS_CREDENTIAL}),
    ]:
        assert named in refusal("/account/passkey", passkey.creation(script, **changes))
    assert "name" in refusal("/account/passkey/challenge", {"name": ""})
    assert listed(plain, session) == []
    script.call("/account/passkey", **good)
    script.call("/account/passkey", "conflict", **passkey.creation(script))

    good = passkey.assertion(script)
    for name in good:
        for value in "", "é", "A" * 6000:
            assert name.lower() in refusal("/sign-in/passkey", good | {name: value})
    for path in "/sign-in/passkey", "/account/passkey":
        for suffix in "", "/challenge":
            assert "form has expired" in refusal(path + suffix, good | {"csrf": "x" * 43})
    script.call("/sign-in/passkey", **good)


def test_adding_takes_a_recent_sign_in_and_an_account_that_is_no_guest(plain, clock):
    script = Script(plain, session := plain.register())
    clock.move(200)
    form = Passkey(plain).creation(script)
    clock.move(101)
    script.call("/account/passkey", "recent-sign-in-required", **form)
    script.call("/account/passkey/challenge", "recent-sign-in-required", name="Laptop")
    assert listed(plain, session) == []
    Script(plain).call("/account/passkey/challenge", "sign-in-required", name="Laptop")
    guest = plain.allow_guests().call("POST", "guests")
    Script(plain, guest).call("/account/passkey/challenge", "conflict", name="Laptop")


@pytest.mark.parametrize("purpose", ["reset", "link"])
def test_a_reset_or_the_first_proof_of_the_email_removes_them(plain, purpose):
    passkey = Passkey(plain).add(plain.register_verified() if purpose == "reset" else plain.register())
    form = {"token": plain.ask_for_link(purpose), "password": NEW_PASSWORD, "madeAccount": True}
    assert listed(plain, plain.call("POST", f"sign-in/{purpose}", form)) == []
    passkey.sign_in(refused="unknown-device")


def test_a_change_of_password_keeps_only_the_passkey_in_use(plain):
    session = plain.register()
    other, own = Passkey(plain).add(session), Passkey(plain).add(session)
    plain.call("PUT", "account/password", {"current": PASSWORD, "password": NEW_PASSWORD}, own.sign_in())
    other.sign_in(refused="unknown-device")
    own.sign_in()


def test_it_signs_in_past_wrong_passwords_but_not_past_two_steps_or_a_lock(plain):
    passkey = Passkey(plain).add(session := plain.register_verified())
    for _ in range(5):
        plain.sign_in(password="Wrong", refused="invalid-credentials")
    plain.sign_in(refused="too-many-attempts")
    passkey.sign_in()
    Device(plain, session)
    for mode in "fallback", "required":
        plain.call("PUT", "account/two-step", {"mode": mode}, session)
        passkey.sign_in(refused="two-step-required")
    plain.call("PUT", "account/two-step", {"mode": "off"}, session)
    plain.operate("account", "lock", EMAIL)
    passkey.sign_in(refused="account-locked")


def test_a_server_that_has_only_an_ip_address_says_why_it_has_no_passkeys(plain):
    plain.configure(f"public-url = {plain.url}").reload()
    script = Script(plain, plain.register())
    assert "data-passkey" not in script.get("/sign-in").text
    assert "give this service a host name" in script.get("/account/passkey").text
    assert "public-url" in script.call("/sign-in/passkey/challenge", "not-allowed")["detail"]


def test_a_challenge_is_stored_and_so_counts_in_full_against_its_address(make_server, clock):
    server = make_server().configure("trusted-proxies = 127.0.0.1\naddress-limit = 2").start()
    clock.move(61 - server.now() % 60)
    for refused in None, None, "too-many-attempts":
        Script(server).call("/sign-in/passkey/challenge", refused)
    assert server.sql("SELECT count(*) FROM challenge") == [(2,)]
