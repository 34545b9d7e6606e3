"""Links that are sent by mail: to sign in, to verify an email, and to reset a password."""

import pytest
from support.server import EMAIL, NEW_PASSWORD, Device


def spend(server, purpose, token, refused=None):
    return server.call(
        "POST", f"sign-in/{purpose}", {"token": token, "password": NEW_PASSWORD}, refused=refused
    )


@pytest.mark.parametrize("purpose, seconds", [("link", 900), ("reset", 3600)])
def test_a_link_signs_in_once_and_in_its_time(server, clock, purpose, seconds):
    server.register_verified(password=None)
    token = server.ask_for_link(purpose)
    clock.move(seconds - 30)
    spend(server, "reset" if purpose == "link" else "link", token, refused="invalid-link")
    spend(server, purpose, token[::-1], refused="invalid-link")
    assert server.check(spend(server, purpose, token))["email"] == EMAIL
    assert "ask for a new one" in spend(server, purpose, token, refused="invalid-link")["detail"]
    late = server.ask_for_link(purpose)
    clock.move(seconds)
    spend(server, purpose, late, refused="invalid-link")
    assert server.events().count("invalid_link") == 4


@pytest.mark.parametrize("purpose", ["link", "reset"])
def test_fetching_a_link_does_not_spend_it(server, purpose):
    server.register_verified(password=None)
    token = server.ask_for_link(purpose)
    for method in "HEAD", "GET", "GET":
        answer = server.request(method, f"/{purpose}?token={token}")
        assert answer.status_code == 200 and "biod-session" not in answer.headers.get("Set-Cookie", "")
    spend(server, purpose, token)


def test_the_reply_is_the_same_whether_or_not_the_email_is_known_and_so_is_the_rate_limit(server, clock):
    server.register(password=None)
    server.mailed_token()
    clock.move(900)
    for email in EMAIL, "nobody@example.com":
        answers = [
            server.request("POST", "/v1/links", {"email": email, "purpose": "reset"}) for _ in range(6)
        ]
        assert [answer.status_code for answer in answers] == [204] * 5 + [429]
    for _ in range(5):
        server.mailed_token(purpose="reset")
    assert [mail["To"] for mail in server.mails().values()] == [EMAIL] * 6


def test_a_reset_ends_every_session_and_device_and_a_wait(server):
    session = server.register_verified()
    device, older = Device(server, session), server.ask_for_link("reset")
    for _ in range(5):
        server.sign_in(password="Wrong", refused="invalid-credentials")
    token = server.ask_for_link("reset")
    server.call("POST", "sign-in/reset", {"token": token, "password": "weak"}, refused="invalid-fields")
    spend(server, "reset", token)
    server.check(session, refused="sign-in-required")
    device.assert_revoked()
    spend(server, "reset", older, refused="invalid-link")
    server.sign_in(password=NEW_PASSWORD)


def test_a_link_to_a_verified_account_takes_nothing_away(server):
    session = server.register_verified()
    spend(server, "link", server.ask_for_link("link"))
    assert server.check(session) and server.sign_in()


def test_a_verification_link_counts_only_with_a_sign_in_to_that_account(server):
    session, other = server.register(password=None), server.stranger()
    body = {"token": server.mailed_token()}
    server.call("PUT", "account/verification", body, refused="sign-in-required")
    server.call("PUT", "account/verification", body, other, refused="conflict")
    spend(server, "link", body["token"], refused="invalid-link")
    assert not server.check(session)["verified"]
    server.call("PUT", "account/verification", body, session)
    server.call("PUT", "account/verification", body, session, refused="invalid-link")


def test_links_are_built_from_the_public_url_and_never_from_the_host_header(make_server):
    server = make_server().configure("public-url = HTTPS://Accounts.Example.org:443/").start()
    forged = {"Host": "evil.example", "X-Forwarded-Host": "evil.example"}
    server.call("POST", "accounts", {"email": EMAIL, "name": "Ada"}, headers=forged)
    assert server.mailed_link().startswith("https://accounts.example.org/verify?token=")
