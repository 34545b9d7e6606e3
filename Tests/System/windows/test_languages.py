"""Both windows, notifications and the installed files, in other languages than English."""

import os
import subprocess

import pytest
from support import sandbox
from support.daemon import finish
from support.languages import Language
from support.notifications import Notifications
from support.screen import Screen
from support.tour import Tour
from support.waiting import eventually


@pytest.mark.timeout(300)
@pytest.mark.parametrize("code", ["de", "ja", "ar"])
def test_every_page_and_state_is_translated_named_and_fits(fresh, code):
    screen, language = Screen(fresh), Language(code)
    try:
        for name, window in Tour(fresh, screen, language).everything():
            assert language.untranslated(window.names()) == [], name
            assert window.unnamed_controls() == [], name
            assert all(side <= room for side, room in zip(window.size(), Screen.SIZE, strict=True)), name
            if name == "passcode":
                skip, go = (window.find(language(each), "button").left() for each in ("Skip", "Set Passcode"))
                assert (skip > go) == (code == "ar")
    finally:
        screen.stop()


def test_a_notification_is_in_the_agents_language_and_biodctl_stays_english(biod, make_desktop):
    german, notifications = Language("de"), Notifications(make_desktop(polkit=False))
    biod.environment |= Language("ja").environment
    biod.restart()
    environment = biod.client_environment | notifications.environment | german.environment
    biodctl = [*sandbox.as_user("alice"), sandbox.BIN / "biodctl"]
    with subprocess.Popen([*biodctl, "agent"], env=environment) as agent:
        try:
            request = subprocess.Popen(
                [*biodctl, "verify"], env=environment, stderr=subprocess.PIPE, text=True
            )
            [(_, _, _, summary, body, actions, _, _)] = eventually(lambda: notifications.calls("Notify"))
            assert (summary, actions[1]) == (german("Approval Needed"), german("Deny"))
            assert body.splitlines() == [
                german("{who} wants to confirm that it is you", who="biodctl"),
                german("Touch the reader to allow it."),
            ]
            biod.reader.touch("one")
            assert "your right index finger" in finish(request).stderr
        finally:
            agent.kill()
            notifications.process.kill()
            notifications.process.wait()
    for words in ["doctor"], ["doctor", "--json"], ["status"], ["audit"]:
        outputs = [
            subprocess.run([*biodctl, *words], env=each, capture_output=True).stdout
            for each in (environment, biod.client_environment)
        ]
        assert outputs[0] == outputs[1] and outputs[0].isascii()


def test_the_catalogues_and_the_desktop_and_polkit_files_are_installed_translated(folder):
    for target in "install", "install-desktop":
        environment = os.environ | {"DESTDIR": str(folder), "PREFIX": "/usr"}
        sandbox.run(sandbox.PROJECT / "packaging/install", target, sandbox.BUILD, env=environment)
    share, german = folder / "usr/share", Language("de")
    languages = {path.stem for path in sandbox.PROJECT.glob("po/*.po")}
    assert {path.parts[-3] for path in share.glob("locale/*/*/biod.mo")} == languages and len(languages) >= 12
    assert (
        f"Name[de]={german('Fingers and Keys')}\n"
        in (share / "applications/org.biod.Settings.desktop").read_text()
    )
    for name, text in ("org.biod", "Check a finger"), ("org.biod.desktop", "Save a backup of biod"):
        assert f'xml:lang="de">{german(text)}<' in (share / f"polkit-1/actions/{name}.policy").read_text()
