"""Passkeys in the dialog and the settings window."""

import pytest
from support import sandbox
from support.ctap import Key, Site
from support.screen import until
from support.waiting import eventually

MARKUP = "<b>work</b> &amp;"


@pytest.fixture
def site(biod):
    key = Key(biod)
    site = Site(key)
    for account in MARKUP, "home":
        site.register(account)
    yield site, key
    key.device.close()


def test_the_dialog_names_the_site_and_lets_the_keyboard_choose_an_account(biod, screen, site):
    site, key = site
    screen.start_dialog()

    def answer(request):
        dialog = screen.window("Approval Needed")
        dialog.shows("wants to sign in to example.org")
        field = dialog.field("Password")
        until(lambda: field.has("focused") and not field.has("busy"), "the field to take keys")
        screen.tab_to(dialog.find("home", "radio"))
        screen.keys("Down", "space")
        eventually(
            lambda: biod.ask("ListRequests", user="alice")["parameters"]["requests"][0].get("chosen") == 1
        )
        assert dialog.find(MARKUP, "radio").has("focused")
        dialog.fill({"Password": sandbox.PASSWORDS["alice"]}).press("Approve")

    key.answer = answer
    assert [response.response.user_handle for response in site.sign_in()] == [MARKUP.encode()]


def test_the_settings_window_lists_and_deletes(biod, screen, site):
    screen.start(sandbox.BIN / "biod-desktop")
    window = screen.window("Fingers and Keys")
    window.open_tab("Passkeys")
    window.shows("Confirm that it is you")
    biod.reader.touch("one")
    window.shows(MARKUP)
    biod.reader.wait_until_closed()
    window.press("Delete: example.org, home")
    screen.window("Delete Passkey?").press("Delete")
    biod.reader.touch("one")
    screen.hears("Passkey deleted")
    assert [entry["account"] for entry in biod.passkeys()] == [MARKUP]
    site[0].register("later")
    window.shows("Your passkeys have changed")


def test_the_page_has_the_switch(biod, screen):
    screen.start(sandbox.BIN / "biod-desktop")
    window = screen.window("Fingers and Keys").open_tab("Passkeys")
    for state in "on", "off":
        switch = window.find("Use your finger for passkeys", "radio", "button")
        switch.call("Action", "DoAction", "i", 0)
        screen.hears(f"Passkeys turned {state}")
        assert biod.status()["passkeyDevice"] is (state == "on")
        until(
            lambda old=switch: window.find("Use your finger for passkeys", "radio", "button").place
            != old.place,
            "the page to follow",
        )
