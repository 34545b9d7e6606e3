"""What a stranger's requests cannot take from an account's owner."""

import pytest
from support.browser import Visitor
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device


def use_up_tries(server, **more):
    for _ in range(5):
        server.sign_in(password="Wrong", refused="invalid-credentials", **more)
    server.sign_in(refused="too-many-attempts", **more)


def use_up_mail(server, purpose, email=EMAIL):
    for refused in [None] * 5 + ["too-many-attempts"]:
        server.call("POST", "links", {"email": email, "purpose": purpose}, refused=refused)


def test_the_owner_still_changes_the_password_and_resets_it(server):
    session = server.register_verified()
    use_up_tries(server)
    use_up_mail(server, "link")
    server.call("PUT", "account/password", {"current": PASSWORD, "password": NEW_PASSWORD}, session)
    server.use_link("reset")


def test_guesses_from_a_session_are_limited_too(server):
    session = server.register()
    for current, refused in [("Wrong", "invalid-fields")] * 5 + [(PASSWORD, "too-many-attempts")]:
        server.call(
            "PUT", "account/password", {"current": current, "password": NEW_PASSWORD}, session, refused
        )
    server.sign_in()


def test_a_browser_or_device_that_has_signed_in_before_has_five_tries_of_its_own(server):
    session, browser = server.register_verified(), Visitor(server)
    device = {"Biod-Device": Device(server, session).id}
    browser.post("/sign-in", email=EMAIL, password=PASSWORD)
    browser.post("/sign-out")
    use_up_tries(server)
    use_up_mail(server, "reset")
    assert browser.post("/forgot", email=EMAIL).status_code == 200
    assert browser.post("/sign-in", email=EMAIL, password=PASSWORD).status_code == 303
    assert server.call("POST", "sign-in/password", {"email": EMAIL, "password": PASSWORD}, headers=device)
    for mark in server.stranger()["knownClient"], "x" + session["knownClient"]:
        server.sign_in(knownClient=mark, refused="too-many-attempts")
    use_up_tries(server, knownClient=session["knownClient"])
    server.operate("account", "unlock", EMAIL)
    server.sign_in(knownClient=session["knownClient"])


def test_whoever_typed_anothers_email_gets_no_more_mail_to_it_by_signing_in(server):
    session = server.register()
    device = {"Biod-Device": Device(server, session).id}
    use_up_mail(server, "reset")
    form = {"email": EMAIL, "purpose": "reset"}
    server.call("POST", "links", form | {"knownClient": session["knownClient"]}, refused="too-many-attempts")
    server.call("POST", "links", form, headers=device, refused="too-many-attempts")


def test_whoever_knew_the_old_password_has_no_tries_of_their_own(server):
    session = server.register_verified()
    server.use_link("reset")
    use_up_tries(server)
    server.sign_in(knownClient=session["knownClient"], refused="too-many-attempts")


def test_refusals_are_collapsed_in_the_history(server):
    Device(server, session := server.register())
    for _ in range(30):
        server.register(password=None, refused="conflict")
        server.request("POST", "/v1/links", {"email": EMAIL, "purpose": "link"})
    history = {
        event["type"]: event.get("count") for event in server.call("GET", "account/history", session=session)
    }
    assert "device_added" in history and (history["registration_failed"], history["request_refused"]) == (
        30,
        25,
    )
    page = server.request(
        "GET", "/account", headers={"Cookie": f"biod-session={session['accessToken']}"}
    ).text
    assert "Device added" in page and "30 times" in page


def test_a_session_has_its_own_budget(make_server, database, clock):
    server = make_server(database).configure("trusted-proxies = 127.0.0.1\naddress-limit = 3").start()
    session, busy, visitor = server.register(), server.stranger(), Visitor(server)
    visitor.cookies["biod-session"] = server.sign_in()["accessToken"]
    clock.move(61 - server.now() % 60)
    form = {"audience": "https://api.example.org"}
    for refused in [None] * 30 + ["too-many-attempts"]:
        server.call("POST", "tokens", form, busy, refused)
    for refused in ["unknown-device"] * 3 + ["too-many-attempts"]:
        server.call("POST", "challenges", {"device": "none"}, refused=refused)
    server.call("POST", "tokens", form, {"accessToken": session["accessToken"][:-1]}, "too-many-attempts")
    server.call("POST", "tokens", form, session := server.refresh(session))
    assert visitor.post("/sign-out").status_code == 303
    session = server.call("PUT", "account/password", {"current": PASSWORD, "password": NEW_PASSWORD}, session)
    server.call("DELETE", "session", session=session)


@pytest.mark.parametrize("spelling", ["ada+{}@example.com", "{}@gmail.com"])
def test_the_limit_on_mail_goes_by_the_inbox_and_spares_the_verified_owner(server, spelling):
    emails = [
        spelling.format(n if "+" in spelling else f"{'adalovelace'[:n]}.{'adalovelace'[n:]}")
        for n in range(1, 10)
    ]
    server.register_verified(emails[0], password=None)
    for email in emails[1:]:
        server.register(email, password=None)
        server.call("POST", "links", {"email": email, "purpose": "reset"})
    subjects = [mail["Subject"] for mail in server.all_mail()]
    assert (subjects.count("Confirm your email address"), subjects.count("Reset your password")) == (5, 5)
    server.ask_for_link("reset", emails[0])
