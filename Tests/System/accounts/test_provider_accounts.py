"""An account that a provider made stays with that provider."""

import pytest
from support.browser import connect, user_of, visit
from support.passkeys import Passkey
from support.providers import ScriptedProvider
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device

WEEK = 7 * 86400


@pytest.fixture
def other():
    yield (provider := ScriptedProvider())
    provider.stop()


@pytest.fixture
def company(make_server, database, scripted, other):
    settings = "idle-seconds = 2592000\n" + other.settings("other") + scripted.settings("staff")
    return make_server(database).configure(settings).start()


def come_by(server, provider, name="staff", **more):
    claims = {"email": EMAIL, "email_verified": True, "auth_time": server.now(), "exp": server.now() + 600}
    return visit(server, provider, start=f"/auth/{name}", **claims | more)


def with_password(server, visitor):
    return server.call("PUT", "account/password", {"password": PASSWORD}, visitor.session)


def test_no_other_provider_enters_it_until_its_owner_adds_that_one(company, scripted, other):
    owner = come_by(company, scripted)[0].session
    visitor, answer = come_by(company, other, "other")
    assert answer.status_code == 409 and "biod-session" not in visitor.cookies
    assert company.check(owner)["providers"] == ["staff"]
    account = company.check(owner)["id"]
    connect(company, other, owner, "other")
    assert user_of(company, other, start="/auth/other")["id"] == account


def test_every_other_way_in_stops_after_a_week_and_works_again_after_a_return(
    company, scripted, other, clock
):
    session = with_password(company, come_by(company, scripted)[0])
    device, passkey = Device(company, session), Passkey(company).add(session)
    connect(company, other, company.sign_in(), "other")
    clock.move(WEEK - 300)
    app, browser = device.sign_in(), passkey.sign_in()
    clock.move(300)
    assert "Staff every 7 days" in company.sign_in(refused="not-allowed")["detail"]
    device.sign_in(refused="not-allowed")
    passkey.sign_in(refused="not-allowed")
    for purpose in "link", "reset":
        company.use_link(purpose, refused="not-allowed")
    assert come_by(company, other, "other")[1].status_code == 403
    company.check(browser, refused="token-expired")
    company.refresh(app, refused="session-expired")
    come_by(company, scripted)
    assert company.sign_in() and device.sign_in() and passkey.sign_in()


def test_the_provider_is_not_shed_by_disconnecting_replacing_or_a_reset(company, scripted, clock):
    session = with_password(company, come_by(company, scripted)[0])
    company.call("DELETE", "providers/staff", session=session, refused="conflict")
    assert connect(company, scripted, session, "staff", sub="a colleague").status_code == 409
    assert company.use_link("reset")["user"]["providers"] == ["staff"]
    clock.move(WEEK)
    company.sign_in(password=NEW_PASSWORD, refused="not-allowed")


def test_an_account_with_two_steps_can_return_too(company, scripted, clock):
    device = Device(company, session := with_password(company, come_by(company, scripted)[0]))
    company.call("PUT", "account/two-step", {"mode": "required"}, session)
    clock.move(WEEK)
    company.sign_in(secondStep=device.proof(), refused="not-allowed")
    assert come_by(company, scripted)[1].status_code == 403
    company.sign_in(secondStep=device.proof())


@pytest.mark.parametrize(
    "name, setting, claims, refused",
    [
        ("staff", "return-days = Never", {}, None),
        ("staff", "return-days = 9", {}, None),
        ("google", "", {}, None),
        ("google", "", {"hd": "example.com"}, "not-allowed"),
    ],
)
def test_the_operator_can_lift_it_and_personal_accounts_are_free(
    make_server, database, scripted, clock, name, setting, claims, refused
):
    server = make_server(database).configure(scripted.settings(name) + setting).start()
    with_password(server, come_by(server, scripted, name, **claims)[0])
    clock.move(8 * 86400)
    server.sign_in(refused=refused)


def test_an_account_that_only_added_a_provider_is_free(company, scripted, clock):
    company.register_verified()
    come_by(company, scripted)
    clock.move(WEEK)
    company.sign_in()
