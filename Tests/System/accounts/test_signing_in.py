"""Signing in with a password or a device, and the limits on wrong tries."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.memory import short_of_memory
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device


def test_a_wrong_password_and_an_unknown_email_differ_only_in_the_audit_log(server):
    server.register()
    wrong = server.sign_in(password="Wrong", refused="invalid-credentials")
    assert wrong["detail"] == "Invalid email or password"
    assert server.sign_in("nobody@example.com", refused="invalid-credentials") == wrong
    assert server.events()[-2:] == ["invalid_password", "account_not_found"]


def test_an_unknown_email_and_an_account_with_no_password_cost_a_whole_hash_too(plain):
    """Argon2id's 64 MiB show in the process's peak memory, which needs no stopwatch."""

    def peak():
        return int(Path(f"/proc/{plain.process.pid}/status").read_text().split("VmHWM:")[1].split()[0])

    plain.register(password=None)
    for email in EMAIL, "nobody@example.com", "no address":
        Path(f"/proc/{plain.process.pid}/clear_refs").write_text("5")
        before = peak()
        plain.sign_in(email, password="", refused="invalid-credentials")
        assert peak() - before > 60_000


def test_a_device_signs_in_and_its_session_records_it(server):
    device = Device(server, server.register(password=None))
    session = device.sign_in()
    assert server.check(session)["email"] == EMAIL
    [own] = [entry for entry in server.call("GET", "sessions", session=session) if entry["current"]]
    assert (own["device"], own["method"]) == (device.id, "finger")
    assert server.audit("--type", "login_succeeded")[-1]["device"] == device.id


def test_a_challenge_counts_once_across_instances(pair):
    proof = Device(pair[0], pair[0].register(password=None)).proof()
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(
            lambda n: pair[n % 2].request("POST", "/v1/sign-in/device", proof).status_code, range(8)
        )
    assert sorted(answers) == [200] + [401] * 7


def test_a_challenge_is_for_one_device_one_server_and_two_minutes(server, clock):
    session = server.register(password=None)
    device, other = Device(server, session), Device(server, session)
    other.sign_in(nonce=device.challenge(), refused="invalid-statement")
    device.sign_in(nonce="made up", refused="invalid-statement")
    assert (
        server.url in device.sign_in(aud="https://elsewhere.example", refused="invalid-statement")["detail"]
    )
    server.call("POST", "sign-in/device", other.proof() | {"device": device.id}, refused="invalid-statement")
    early, late = device.challenge(), device.challenge()
    clock.move(100)
    device.sign_in(nonce=early)
    clock.move(20)
    device.sign_in(nonce=late, refused="invalid-statement")
    assert server.events().count("invalid_statement") == 5


@pytest.mark.parametrize("seconds", [-125, 125, -5 * 3600, 10**9])
def test_a_device_signs_in_whatever_its_clock_says(server, seconds):
    now = server.now() + seconds
    Device(server, server.register(password=None)).sign_in(iat=now, exp=now + 120)


def test_a_finger_device_takes_only_a_finger(server):
    session = server.register(password=None)
    Device(server, session).sign_in(amr=["pin"], refused="invalid-statement")
    Device(server, session, "passcode").sign_in(amr=["pin"])


def test_adding_a_device_takes_a_sign_in_within_five_minutes(server, clock):
    session = server.register()
    clock.move(200)
    Device(server, session)
    clock.move(100)
    Device(server, server.refresh(session), refused="recent-sign-in-required")
    Device(server, server.sign_in())


def test_a_device_is_listed_and_revoked_from_any_session_of_its_own_account(server):
    device = Device(server, server.register())
    its_session, other = device.sign_in(), server.sign_in()
    stranger = server.register("eve@example.com", password=None)
    server.call("DELETE", f"devices/{device.id}", session=stranger, refused="not-found")
    assert [(entry["id"], entry["name"]) for entry in server.call("GET", "devices", session=other)] == [
        (device.id, "Front desk")
    ]
    proof = device.proof()
    server.call("DELETE", f"devices/{device.id}", session=other)
    server.call("POST", "sign-in/device", proof, refused="unknown-device")
    server.check(its_session, refused="sign-in-required")
    assert server.call("GET", "devices", session=other) == []


def test_an_account_has_at_most_32_devices_and_only_real_keys(plain):
    session = plain.register(password=None)
    plain.call(
        "POST",
        "devices",
        {"name": "x", "method": "finger", "jwk": {"crv": "P-256"}},
        session,
        refused="invalid-fields",
    )
    for _ in range(32):
        Device(plain, session)
    Device(plain, session, refused="conflict")


def test_an_account_can_do_without_a_password_and_recover_by_link(server):
    session = server.register_verified()
    server.call("DELETE", "account/password", session=session, refused="conflict")
    device = Device(server, session)
    assert not server.call("DELETE", "account/password", session=session)["hasPassword"]
    server.sign_in(refused="invalid-credentials")
    recovered = server.call("POST", "sign-in/link", {"token": server.ask_for_link("link")})
    device.sign_in()
    server.call("PUT", "account/password", {"password": NEW_PASSWORD}, recovered)
    server.sign_in(password=NEW_PASSWORD)


@pytest.mark.parametrize("mode", ["fallback", "required"])
def test_two_steps_take_password_and_device_together(server, mode):
    session = server.register_verified()
    server.call("PUT", "account/two-step", {"mode": mode}, session, refused="conflict")
    device = Device(server, session)
    server.call("PUT", "account/two-step", {"mode": mode}, session)
    proof = device.proof()
    server.call("POST", "sign-in/device", proof, refused="two-step-required")
    server.sign_in(secondStep=proof)
    server.sign_in(secondStep=proof, refused="invalid-statement")
    server.sign_in(password="Wrong", secondStep=device.proof(), refused="invalid-credentials")
    strangers = Device(server, server.register("eve@example.com", password=None))
    server.sign_in(secondStep=strangers.proof(), refused="invalid-credentials")
    alone = "two-step-required" if mode == "required" else None
    server.sign_in(refused=alone)
    server.call("POST", "sign-in/link", {"token": server.ask_for_link("link")}, refused=alone)


def test_requiring_two_steps_takes_a_verified_email_to_recover_by(plain):
    Device(plain, session := plain.register())
    assert (
        "Verify"
        in plain.call("PUT", "account/two-step", {"mode": "required"}, session, refused="conflict")["detail"]
    )


@pytest.mark.parametrize("is_guest", [True, False])
def test_an_old_session_cannot_revoke_its_way_round_a_recent_sign_in(plain, clock, is_guest):
    device = Device(
        plain,
        session := plain.allow_guests().call("POST", "guests") if is_guest else plain.register_verified(),
    )
    if not is_guest:
        plain.call("PUT", "account/two-step", {"mode": "required"}, session)
    for _ in range(2):
        clock.move(150)
        plain.check(session)
    plain.call("DELETE", f"devices/{device.id}", session=session, refused="recent-sign-in-required")


def test_one_persons_typing_mistakes_do_not_count_against_anothers(plain):
    for n in range(6):
        plain.sign_in(f"user{n}@example", refused="invalid-credentials")


def test_losing_the_last_device_does_not_shut_out_a_two_step_account(server):
    session = server.register_verified()
    device = Device(server, session)
    server.call("PUT", "account/two-step", {"mode": "required"}, session)
    server.call("DELETE", f"devices/{device.id}", session=session)
    assert server.sign_in()["user"]["twoStep"] == "off"
    assert server.events().count("two_step_changed") == 2


@pytest.mark.parametrize("email", [EMAIL, "nobody@example.com"])
def test_five_failures_in_15_minutes_hold_across_instances_and_restarts(pair, clock, email):
    device = Device(pair[0], pair[0].register())
    form = {"email": email.upper(), "password": "Wrong"}
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(
            lambda n: pair[n % 2].request("POST", "/v1/sign-in/password", form).status_code, range(8)
        )
    assert sorted(answers) == [401] * 5 + [429] * 3
    pair[0].kill()
    clock.move(300)
    answer = pair[0].start().request("POST", "/v1/sign-in/password", {"email": email, "password": PASSWORD})
    assert answer.json()["detail"] == "Too many failed attempts. Try again in 10 minutes."
    assert 540 < int(answer.headers["Retry-After"]) <= 600
    device.sign_in()
    clock.move(600)
    pair[1].sign_in(email, refused=None if email == EMAIL else "invalid-credentials")


def test_only_five_failures_within_15_minutes_lock_an_email_and_only_until_the_first_is_that_old(
    server, clock
):
    server.register()
    for pause in [840] * 5 + [900, 600, 0, 0, 0, 0]:
        server.sign_in(password="Wrong", refused="invalid-credentials")
        clock.move(pause)
    assert 240 < server.sign_in(refused="too-many-attempts")["retryAfter"] <= 300
    clock.move(300)
    server.sign_in(password="Wrong", refused="invalid-credentials")
    server.sign_in(refused="too-many-attempts")


def test_old_failures_and_those_before_a_success_do_not_count(plain, clock):
    plain.register()
    for forget in lambda: clock.move(900), plain.sign_in, plain.sign_in:
        for _ in range(4):
            plain.sign_in(password="Wrong", refused="invalid-credentials")
        forget()


def test_strangers_guesses_do_not_hold_up_a_two_step_owner(plain):
    device = Device(plain, session := plain.register_verified())
    plain.call("PUT", "account/two-step", {"mode": "required"}, session)
    for _ in range(5):
        plain.sign_in(password="Wrong", refused="invalid-credentials")
    plain.sign_in(secondStep=device.proof())
    for refused in ["invalid-credentials"] * 5 + ["too-many-attempts"]:
        plain.sign_in(password="Wrong", secondStep=device.proof(), refused=refused)
    assert plain.audit("--type", "invalid_password")[-1]["device"] == device.id
    plain.operate("account", "unlock", EMAIL)
    plain.sign_in(secondStep=device.proof())


def test_a_password_that_could_not_be_hashed_is_not_counted(server):
    server.register()
    with short_of_memory(server.process):
        for _ in range(7):
            server.sign_in(refused="unavailable")
    assert "invalid_password" not in server.events()
    for refused in ["invalid-credentials"] * 5 + ["too-many-attempts"]:
        server.sign_in(password="Wrong", refused=refused)


def test_changing_the_password_ends_every_session_and_revokes_the_other_devices(server):
    first = server.register_verified()
    other, own = Device(server, first), Device(server, first)
    session, link = own.sign_in(), server.ask_for_link("link")
    form = {"current": "Wrong", "password": NEW_PASSWORD}
    assert (
        server.call("PUT", "account/password", form, session, refused="invalid-fields")["errors"][0]["field"]
        == "current"
    )
    new = server.call("PUT", "account/password", form | {"current": PASSWORD}, session)
    for old in first, session:
        server.check(old, refused="sign-in-required")
        server.refresh(old, refused="sign-in-required")
    other.assert_revoked()
    server.call("POST", "sign-in/link", {"token": link}, refused="invalid-link")
    server.sign_in(refused="invalid-credentials")
    assert server.check(new) and own.sign_in() and server.sign_in(password=NEW_PASSWORD)


def test_a_stolen_session_gets_five_guesses_at_the_password(plain):
    session, form = plain.register(), {"current": "Wrong", "password": NEW_PASSWORD}
    for _ in range(5):
        plain.call("PUT", "account/password", form, session, refused="invalid-fields")
    plain.call("PUT", "account/password", form | {"current": PASSWORD}, session, refused="too-many-attempts")
