"""Someone proves an email that an account has, and never proved."""

import re

import pytest
from support.browser import Visitor, connect, reply, user_of, visit
from support.passkeys import Passkey
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device

VOUCHED = {"email": EMAIL, "email_verified": True}


@pytest.fixture
def google(make_server, database, scripted):
    return make_server(database).configure(scripted.settings() + scripted.settings("staff")).start()


def prove(server, provider, means, made):
    """Returns the session. It first checks that nothing happens without an answer."""
    before = server.sql("SELECT * FROM handle ORDER BY digest")
    if means == "provider":
        visitor, question = visit(server, provider, **VOUCHED)
        assert "Did you make it?" in question.text and "Adam" not in question.text
        assert server.sql("SELECT * FROM handle ORDER BY digest") == before
        assert reply(Visitor(server), visit(server, provider, **VOUCHED)[1], "yes").status_code == 410
        assert reply(visitor, question, "yes" if made else "no").status_code == 303
        return visitor.session
    form = {"token": server.ask_for_link(means), "password": NEW_PASSWORD}
    page = server.request("GET", f"/{means}?token={form['token']}").text
    assert "Did you make it?" in page and "Adam" not in page
    server.call("POST", f"sign-in/{means}", form, refused="answer-required")
    assert server.sql("SELECT * FROM handle ORDER BY digest") == before
    return server.call("POST", f"sign-in/{means}", form | {"madeAccount": made})


@pytest.mark.parametrize("means", ["link", "reset", "provider"])
def test_whoever_made_the_account_keeps_it_and_a_squatter_keeps_nothing(google, scripted, means):
    earlier = google.register(name="Adam")
    device, passkey = Device(google, earlier, name="Adam's desk"), Passkey(google).add(earlier)
    google.call("PUT", "account/two-step", {"mode": "fallback"}, earlier)
    google.sign_in(password="Wrong", refused="invalid-credentials")
    session = prove(google, scripted, means, made=True)
    assert (google.check(session)["id"], google.check(session)["verified"]) == (earlier["user"]["id"], True)
    history = google.call("GET", "account/history", session=session)
    assert history[-1]["type"] == "account_cleared" and "Adam" not in str(history)
    google.check(earlier, refused="sign-in-required")
    google.sign_in(refused="invalid-credentials")
    device.assert_revoked()
    passkey.sign_in(refused="unknown-device")


@pytest.mark.parametrize("means", ["link", "reset", "provider"])
def test_whoever_did_not_gets_a_new_account_and_the_other_keeps_all_but_the_email(google, scripted, means):
    adam = google.register(name="Adam")
    device, verification = Device(google, adam), {"token": google.mailed_token()}
    ada = prove(google, scripted, means, made=False)
    user = google.check(ada)
    assert user["id"] != adam["user"]["id"] and (user["email"], user["verified"], user["name"]) == (
        EMAIL,
        True,
        "",
    )
    assert google.call("GET", "devices", session=ada) == []
    google.sign_in(refused="invalid-credentials")
    assert "email" not in google.check(adam) and device.sign_in()["user"]["id"] == adam["user"]["id"]
    # The link that went to Ada must not vouch for the next address that he types.
    google.call("POST", "account/upgrade", {"email": "grace@example.com", "name": "Adam"}, adam)
    google.call("PUT", "account/verification", verification, adam, refused="invalid-link")


def test_an_account_that_has_lost_its_email_can_be_given_the_right_one(server):
    adam = server.register()
    server.use_link("link", madeAccount=False)
    assert server.change_email(adam, "adam@example.com")["id"] == adam["user"]["id"]


@pytest.mark.parametrize("says", [None, False])
@pytest.mark.parametrize("means", ["link", "provider", "change"])
def test_a_provider_that_does_not_vouch_holds_no_email_against_its_owner(google, scripted, says, means):
    claims = {"sub": "adam", "email": EMAIL, "email_verified": says, "start": "/auth/staff"}
    adam = user_of(google, scripted, **claims)
    google.mailed_link()
    if means == "change":
        ada = google.change_email(google.register("ada@example.org"), EMAIL)
    else:
        google.use_link("link", madeAccount=True, refused="conflict")
        assert reply(*visit(google, scripted, **VOUCHED), "yes").status_code == 409
        ada = google.check(prove(google, scripted, means, made=False))
    assert ada["id"] != adam["id"] and ada["email"] == EMAIL
    again = user_of(google, scripted, **claims)
    assert again["id"] == adam["id"] and "email" not in again


def test_a_new_account_by_this_way_meets_the_rule_for_registering(server):
    squatter = server.register()
    server.configure("registration = example.net").reload()
    server.use_link("link", madeAccount=False, refused="not-allowed")
    assert server.check(squatter)["email"] == EMAIL


@pytest.mark.parametrize("ways", ["password passkey", "device", "google", ""])
def test_a_verification_links_page_offers_only_what_verifies(google, scripted, ways):
    session = google.register(password=PASSWORD if "password" in ways else None)
    link, visitor = google.mailed_link(), Visitor(google)
    if "passkey" in ways:
        Passkey(google).add(session)
    if "device" in ways:
        Device(google, session)
    if "google" in ways:
        connect(google, scripted, session)
    after_a_mistake = visitor.post(
        "/sign-in", email=EMAIL, password="Wrong", next=link.removeprefix(google.url)
    )
    for page in visitor.get(link).text, after_a_mistake.text:
        main = page.split("<main")[1]
        offered = re.findall(r'type="(password)"|data-(passkey)|href="/(?:auth/)?([\w-]+)', main)
        assert ["".join(one) for one in offered] == {"device": [], "": ["email-link"]}.get(ways, ways.split())
        assert "biodctl account open" in main
