"""Each flow in real Chromium, by keyboard alone, with and without JavaScript."""

import json
import os
import signal
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys
from support.browser import Chromium
from support.passkeys import Passkey
from support.server import EMAIL, NAME, NEW_PASSWORD, PASSWORD, Device
from support.waiting import eventually

pytestmark = pytest.mark.timeout(300)


@pytest.fixture(scope="module")
def chromium():
    yield (running := Chromium())
    running.driver.quit()


@pytest.fixture(params=["script", "no script"])
def browser(chromium, request):
    chromium.reset(scripts=request.param == "script")
    yield chromium
    assert chromium.policy_complaints() == []


with_script = pytest.mark.parametrize("browser", ["script"], indirect=True)


def sign_in(browser, password=PASSWORD, then="Your account"):
    browser.fill({"Email": EMAIL, "Password": password})
    browser.choose("Sign in", then)


def new_password(label, password):
    return {label: password, "Repeat the password": password}


def test_signing_up_keeps_what_was_typed_and_puts_each_error_at_its_field(plain, browser):
    browser.open(plain.url)
    browser.choose("Create an account", "Create your account")
    browser.fill(
        {"Full name": NAME, "Email": "ada@example", "Password": "short", "Repeat the password": "other"}
    )
    browser.choose("Create account", "Please enter a valid email address")
    assert [browser.value(name) for name in ["name", "email", "password", "confirmation"]] == [
        NAME,
        "ada@example",
        "",
        "",
    ]
    described = "[...document.querySelectorAll('[aria-invalid=true]')]"
    described += ".map(field => field.ariaDescribedByElements[0].innerText.split('\\n')[0])"
    assert browser.evaluate(described) == [
        "Please enter a valid email address",
        "Password must be at least 12 characters",
        "Passwords do not match",
    ]
    assert browser.evaluate("[document.activeElement.id, document.title.slice(0, 6)]") == ["email", "Error:"]
    browser.fill({"Email": EMAIL} | new_password("Password", PASSWORD))
    browser.choose("Create account", "Not verified")
    plain.mailed_link()
    browser.choose("Send it again", "We have sent you a new link.")
    browser.open(plain.mailed_link())
    browser.choose("Confirm", "Your email address is confirmed.")
    browser.choose("Sign out", "You have signed out.")
    sign_in(browser, "Wrong", then="Invalid email or password")
    assert (browser.value("email"), browser.value("password")) == (EMAIL, "")
    sign_in(browser, then="Verified")


def test_a_verification_link_asks_for_a_sign_in_first(plain, browser):
    session = plain.register()
    browser.open(plain.mailed_link())
    assert browser.value("email") == EMAIL
    sign_in(browser, then="Confirm that")
    assert not plain.check(session)["verified"]
    browser.choose("Confirm", "confirmed")
    assert plain.check(session)["verified"]


def test_a_forgotten_password_is_reset_and_the_spent_link_offers_a_new_one(plain, browser):
    plain.register_verified()
    browser.open(plain.url)
    browser.choose("Forgot your password?", "Reset your password")
    browser.fill({"Email": EMAIL})
    browser.choose("Send the link", "Check your email")
    browser.open(link := plain.mailed_link(purpose="reset"))
    browser.fill(new_password("New password", "weak"))
    browser.choose("Save and sign in", "Password must contain a digit")
    browser.fill(new_password("New password", NEW_PASSWORD))
    browser.choose("Save and sign in", "Your password has been changed")
    plain.sign_in(password=NEW_PASSWORD)
    browser.open(link)
    browser.choose("Get a new link", "Reset your password")
    assert plain.events()[-1] == "invalid_link"


def test_a_mailed_link_signs_in(plain, browser):
    plain.register_verified(password=None)
    browser.open(plain.url)
    browser.choose("Email me a sign-in link", "Sign in by email")
    browser.fill({"Email": EMAIL})
    browser.choose("Send the link", "Check your email")
    browser.open(plain.mailed_link(purpose="link"))
    browser.choose("Sign in", "None is set.")


def test_a_reset_of_an_unverified_account_asks_first_and_the_new_account_can_be_deleted(plain, browser):
    adam = plain.register()
    browser.open(f"{plain.url}/reset?token={plain.ask_for_link('reset')}")
    browser.choose("No, give me a new account", "Choose a new password")
    browser.fill(new_password("New password", NEW_PASSWORD))
    browser.choose("Save and sign in", "No name")
    browser.choose("Delete your account", "This cannot be undone")
    browser.choose("Delete it for good", "Your account has been deleted.")
    assert plain.sql("SELECT id FROM account") == [(adam["user"]["id"],)]


def test_the_account_page_revokes_sessions_and_devices_and_changes_the_password(plain, browser):
    device = Device(plain, session := plain.register())
    browser.open(plain.url + "/account")
    browser.wait_for("Please log in to continue")
    sign_in(browser)
    browser.choose("End the session on Front desk", "Session revoked")
    plain.check(session, refused="sign-in-required")
    browser.choose("Revoke Front desk", "No devices yet.")
    device.assert_revoked()
    browser.choose("Change password", "Change your password")
    browser.fill({"Current password": PASSWORD} | new_password("New password", NEW_PASSWORD))
    browser.choose("Save password", "Password changed")


def test_google_and_apple_sign_in_and_can_be_cancelled(make_server, browser, independent, scripted, apple):
    server = make_server().configure(independent.settings() + apple).start()
    independent.add_user("ada", email=EMAIL, email_verified=True, name="Ada From Google")
    browser.open(server.url)
    browser.choose("Continue with Google", "Deny")
    browser.fill({"sub": "ada"})
    browser.choose("Deny", "Sign-in was cancelled.")
    browser.choose("Continue with Google", "Deny")
    browser.fill({"sub": "ada"})
    browser.choose("Authorize", "Ada From Google")
    browser.choose("Connect Apple", "Continue")
    browser.choose("Continue", "You can now sign in with that provider too.")
    browser.choose("Disconnect Apple", "Provider unlinked")
    browser.choose("Sign out", "You have signed out.")
    scripted.claims, scripted.posted = (
        {"sub": "two"},
        {"user": json.dumps({"name": {"firstName": "Bo", "lastName": "Apple"}})},
    )
    browser.choose("Continue with Apple", "Continue")
    browser.wait_for("Continue")
    browser.choose("Continue", "Bo Apple")


def add_passkey(server, browser):
    """From the default address, which is no host name."""
    browser.open(server.url)
    browser.choose("Use a passkey at localhost", "Sign in with a passkey")
    sign_in(browser)
    browser.choose("Add a passkey", "A name to know it by")
    browser.fill({"A name to know it by": " "})
    browser.choose("Create the passkey", "Please enter a name")
    assert browser.evaluate("document.activeElement.ariaInvalid") == "true" and browser.violations() == []
    browser.fill({"A name to know it by": "Laptop"})
    # As with some password managers.
    browser.evaluate("void (AuthenticatorAttestationResponse.prototype.getPublicKey = () => null)")
    browser.choose("Create the passkey", "Your passkey is ready.")


@with_script
def test_a_passkey_is_added_signs_in_and_is_revoked(plain, browser, clock):
    plain.register()
    with browser.authenticator(autofill=False) as authenticator:
        add_passkey(plain, browser)
        browser.choose("Add a passkey", "A name to know it by")
        browser.choose("Create the passkey", "has a passkey for your account already")
        clock.move(200)
        browser.driver.refresh()
        clock.move(200)
        browser.choose("Create the passkey", "please log in again first")
        authenticator("setUserVerified", isUserVerified=False)
        browser.choose("Sign in with a passkey", "no passkey could be used")
        assert browser.violations() == []
        authenticator("setUserVerified", isUserVerified=True)
        browser.choose("Sign in with a passkey", "A name to know it by")
        browser.choose("Back to your account", "last used")
        browser.choose("Revoke Laptop", "No passkeys yet")
        browser.choose("Sign out", "You have signed out.")
        browser.choose("Sign in with a passkey", "That passkey is not registered here.")


@with_script
def test_a_passkey_signs_in_from_the_browsers_autofill(plain, browser):
    plain.register()
    with browser.authenticator(autofill=True):
        add_passkey(plain, browser)
        browser.choose("Sign out", "last used")
    assert plain.events()[-2:] == ["signed_out", "login_succeeded"]


@with_script
def test_the_rules_tick_off_as_one_types_and_fields_carry_hints_for_password_managers(plain, browser):
    browser.open(plain.url + "/sign-up")
    ticked = "[...document.querySelectorAll('#rules li')].map(rule => +rule.matches('.met')).join('')"
    for password, expected in ("é", "001000"), ("É 7", "010100"), ("€", "000010"):
        browser.fill({"Password": password})
        assert browser.evaluate(ticked) == expected
    browser.fill({"Password": PASSWORD})
    eventually(lambda: browser.evaluate(ticked) == "111111", "the server's tick")
    assert browser.evaluate("document.querySelector('form [role=status]').textContent") == "6 of 6 rules met"
    browser.fill({"Full name": "Correct Horse"})
    assert browser.evaluate(ticked) == "111110"
    hints = "[...document.querySelectorAll('.field input')].map(field => field.autocomplete)"
    assert browser.evaluate(hints) == ["name", "username", "new-password", "new-password"]
    browser.open(plain.url + "/sign-in")
    assert browser.evaluate(hints) == ["username webauthn", "current-password"]


@with_script
def test_the_email_is_checked_as_one_leaves_its_field(plain, browser):
    browser.open(plain.url + "/sign-up")
    browser.fill({"Email": "ada@example", "Password": ""})
    browser.wait_for("Please enter a valid email address")
    assert (
        browser.evaluate("document.getElementById('email').ariaInvalid") == "true"
        and browser.violations() == []
    )
    browser.fill({"Email": "ada@bücher.example", "Password": ""})
    eventually(lambda: "valid email" not in browser.text, "the fault to go")


@with_script
def test_a_providers_button_has_its_owners_colours_and_the_logo_that_the_operator_gives(
    make_server, browser, scripted, apple, folder
):
    (folder / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    server = make_server().configure(apple + scripted.settings() + f"logo = {folder}/logo.svg").start()
    browser.open(server.url)
    look = "button => [getComputedStyle(button).backgroundColor, button.querySelector('img')?.naturalWidth]"
    assert browser.evaluate(f"[...document.querySelectorAll('[href^=\"/auth\"]')].map({look})") == [
        ["rgb(0, 0, 0)", None],
        ["rgb(255, 255, 255)", 9],
    ]


@with_script
def test_a_request_under_way_shows_it_and_goes_once_and_a_network_error_offers_a_retry(plain, browser):
    plain.register()
    browser.open(plain.url)
    browser.fill({"Email": EMAIL, "Password": PASSWORD})
    plain.stop()
    browser.choose("Sign in", "No internet connection")
    assert browser.value("password") == PASSWORD and browser.violations() == []
    plain.start().process.send_signal(signal.SIGSTOP)
    browser.press(Keys.ENTER)
    browser.tab_to("Sign in")
    browser.press(Keys.ENTER, Keys.ENTER)
    is_busy = browser.evaluate(
        "document.getElementById('password').disabled && document.activeElement.ariaDisabled"
    )
    plain.process.send_signal(signal.SIGCONT)
    browser.wait_for("Your account")
    assert is_busy == "true" and plain.restart().events().count("login_succeeded") == 2


@with_script
def test_every_page_meets_wcag_in_light_and_dark_and_fits_a_phone_with_large_text(
    make_server, browser, scripted, apple
):
    """BIOD_SCREENSHOTS names a folder for pictures of each."""
    server = make_server().configure("name = Riverside Clinic\n" + scripted.settings() + apple).start()
    Device(server, session := server.register()).sign_in()
    Passkey(server).add(session).sign_in()
    looks = {
        "light": {},
        "dark": {"prefers_color_scheme": "dark"},
        "phone": {"width": 320},
        "large": {"width": 320, "text": 32},
        "forced": {"forced_colors": "active"},
    }

    def examine(name, path=None):
        if path:
            browser.open(path if "://" in path else server.url + path)
        for look, settings in looks.items():
            browser.look(**settings)
            assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), (name, look)
            assert browser.evaluate("parseInt(getComputedStyle(document.body).fontSize)") == settings.get(
                "text", 16
            )
            if look in ["light", "dark"]:
                assert browser.violations() == [], (name, look)
            if folder := os.environ.get("BIOD_SCREENSHOTS"):
                browser.save_picture(Path(folder, f"{name}-{look}.png"))

    examine("verify-sign-in", verification := server.mailed_link())
    examine("reset", f"/reset?made=yes&token={server.ask_for_link('reset')}")
    server.change_email(server.register_verified("old@example.com", password=None), "new@example.com")
    examine("undo", server.mailed_link("old@example.com", "undo"))
    examine("link", "/link?app=org.example.clinic&token=" + server.ask_for_link("link"))
    examine("spent", "/link?token=spent")
    examine("missing", "/nowhere")
    examine("forgot", "/forgot")
    browser.fill({"Email": EMAIL})
    browser.choose("Send the link", "Check your email")
    examine("sent")
    browser.open(server.url + "/sign-up")
    browser.fill({"Full name": NAME, "Email": EMAIL, "Password": "Correct h"})
    examine("sign-up")
    browser.choose("Create account", "Passwords do not match")
    examine("sign-up-faults")
    examine("sign-in", "/sign-in")
    sign_in(browser)
    examine("account")
    examine("password", "/account/password")
    examine("name", "/account/name")
    examine("email", "/account/email")
    examine("delete", "/account/delete")
    examine("verify", verification)
    examine("passkey-elsewhere", "/account/passkey")
    examine("sign-in-passkey", f"http://localhost:{server.port}/sign-in?next=/account/passkey")
    sign_in(browser, then="A name to know it by")
    examine("passkey")
