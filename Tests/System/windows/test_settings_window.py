"""The settings window, on a virtual display with the real daemon, through the accessibility tree."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support import sandbox
from support.languages import Language
from support.screen import Screen, until
from support.tour import Tour
from support.waiting import eventually

TITLE, PASSWORD = "Fingers and Keys", {"Password": sandbox.PASSWORDS["alice"]}


def open_page(screen, name=None):
    screen.start(sandbox.BIN / "biod-desktop")
    window = screen.window(TITLE)
    window.shows("Right index finger")
    if name:
        window.open_tab(name)
    return window


def sheet(window, button, title):
    window.press(button)
    form = window.screen.window(title)
    assert form.unnamed_controls() == []
    return form


def choose(form, name, last):
    """Goes to the last option of a list, with the keyboard."""
    choice = form.find(name, "choice")
    form.screen.tab_to(next(node for node in choice.walk() if node.role == "button"))
    form.screen.xdotool("mousemove", 0, 0)  # The option under the pointer would be chosen.
    form.screen.keys("space")
    form.shows(last)
    form.screen.keys("End", "Return")


def choose_file(window, button, title, path):
    window.press(button)
    window.screen.wait_for_keyboard(title)
    window.screen.keys("ctrl+l")
    chooser = window.screen.window(title)

    # All at once, since the chooser's completion races with typing.
    def entry():
        return next((node for node in chooser.walk() if node.role == "text" and node.has("focused")), None)

    until(entry, "the chooser's field").call("EditableText", "SetTextContents", "s", str(path))

    # The chooser ignores Enter until it has read the folder.
    for _ in range(5):
        window.screen.keys("Return")
        with suppress(AssertionError):
            return window.screen.wait_until_closed(title, patience=3)
    raise AssertionError("the file chooser did not take the name")


def test_enrolling_shows_its_progress_and_asks_before_it_invalidates(biod, screen):
    biod.ctl("secret", "set", "vault", "--policy", "finger", by="alice", input="x")
    window = open_page(screen)
    form = sheet(window, "Add Finger…", "Add a Finger")
    form.fill({"Password": "wrong"}).press("Enrol")
    form.shows("unusable for good: secret vault")
    assert form.focused().name() == "Cancel"
    form.press("Continue Anyway")
    screen.hears("Incorrect password")
    form.fill(PASSWORD).press("Continue Anyway")
    form.shows("your left index finger")
    for done in range(1, 7):
        biod.reader.touch("two")
        screen.hears(f"({done} of 7)")
    form.find("Fingerprint, 85 % enrolled", "image")
    biod.reader.touch("two")
    window.find("Left index finger", "row")
    sheet(window, "Delete: Right index finger", "Delete Finger?").fill(PASSWORD).press("Delete")
    screen.hears("Finger deleted")
    assert biod.status()["fingers"] == ["left-index-finger"]

    form = sheet(window, "Add Finger…", "Add a Finger")
    form.fill(PASSWORD).press("Enrol")
    eventually(biod.reader.is_open)
    form.press("Cancel")
    eventually(lambda: not biod.reader.is_open(), "the reader to be let go")


def test_the_keyboard_alone_sets_a_passcode_and_ends_a_lockout_with_large_dark_text(biod, screen):
    biod.lock_out()
    screen.configure(text_scale=2, dark=True)
    window = open_page(screen)
    window.shows("Fingers are locked")
    assert all(side <= room for side, room in zip(window.size(), Screen.SIZE, strict=True))

    def press(button, title):
        screen.wait_for_keyboard(TITLE)
        screen.tab_to(window.find(button, "button"))
        screen.keys("Return")
        screen.wait_for_keyboard(title)

    press("Unlock…", "Unlock Your Fingers")
    screen.type("correct horse\n")
    screen.hears("Fingers unlocked")
    assert not biod.status()["lockedOut"]
    press("Set Passcode…", "Set a Passcode")
    screen.type("correct horse\t123456\t123456\n")
    screen.hears("cannot be sequential")
    screen.keys("Escape")
    press("Set Passcode…", "Set a Passcode")
    screen.type("correct horse\t271828\t271828\n")
    screen.hears("Passcode set")
    window.find("Change…", "button")
    assert window.focused().name() == "Passcode"
    sheet(window, "Remove Passcode", "Remove Passcode?").fill(PASSWORD).press("Remove")
    eventually(lambda: not biod.status()["passcode"])

    press("Choose…", "What Opens Your Keyring?")
    choose(screen.window("What Opens Your Keyring?"), "Login keyring", "Opens with your finger")
    screen.window("What Opens Your Keyring?").press("Save")
    screen.hears("takes your password")
    screen.type("correct horse\n")
    screen.hears("Keyring setting saved")
    assert biod.status()["keyring"] == "finger"

    # A second start goes to the window that is there.
    first = screen.processes[-1]
    assert screen.start(sandbox.BIN / "biod-desktop").wait() == 0
    screen.wait_for_keyboard(TITLE)
    screen.keys("ctrl+w")
    assert first.wait() == 0


def test_keys_are_made_copied_imported_renamed_and_deleted(biod, screen):
    def keys():
        return {key["name"]: key for key in biod.json("key", "list", by="alice")}

    name = "<b>work</b> &amp; _more"
    biod.ctl("secret", "set", "token", by="alice", input="hunter2")
    window = open_page(screen, "Keys")
    sheet(window, "Create…", "Create a Key").fill({"Name": name}).press("Create")
    window.open_row(name).press("Copy Public Key")
    screen.hears("copied")
    pasted = subprocess.check_output(["xclip", "-o", "-selection", "clipboard"], env=screen.environment)
    assert pasted.decode() == keys()[name]["ssh"]
    window.shows(subprocess.check_output(["ssh-keygen", "-lf-"], input=pasted).split()[1].decode())
    window.shows(time.strftime("%B %-d, %Y", time.localtime(keys()[name]["created"])))
    assert name in window.labels() and abs(keys()[name]["created"] - time.time()) < 600
    window.go_back()

    file = screen.folder / "id_old"
    sandbox.run(*sandbox.as_user("alice"), "ssh-keygen", "-qt", "ed25519", "-a1", "-N", "open up", "-f", file)
    choose_file(window, "Import…", "Choose a Private Key", file)
    form = screen.window("Import a Key")
    form.fill({"Passphrase": "shut"}).press("Import")
    form.shows("not the key's passphrase")
    form.fill({"Passphrase": "open up"}).press("Import")
    sheet(window.open_row("id_old"), "Edit…", "Edit Key").fill({"Name": "home"}).press("Save")
    window.find("home", "label")
    sandbox.run(*sandbox.as_user("alice"), "ssh-keygen", "-qs", file, "-P", "open up", "-Ime", f"{file}.pub")
    choose_file(window, "Add a Certificate", "Choose a Certificate", f"{file}-cert.pub")
    screen.hears("Certificate added")
    window.shows("Signed by " + keys()["home"]["certificates"][0]["authority"])
    assert keys()["home"]["ssh"].split()[1] == file.with_suffix(".pub").read_text().split()[1]
    sheet(window, "Remove All…", "Remove All Certificates?").press("Remove")
    window.shows("No certificates")

    sheet(window, "Use…", "Use Key").fill({"Log in to these hosts": " one.test, two.test"}).press("Use")
    window.shows("one.test, two.test")
    config = subprocess.check_output(["grep", "-rh", "", screen.folder / ".ssh"], text=True)
    assert "two.test" in config and f"{biod.runtime}/ssh-agent.sock" in config

    # With no finger and no dialog the password is asked for here, and otherwise in the dialog.
    biod.lock_out()
    form = sheet(window, "Delete Key…", "Delete Key?")
    form.press("Delete")
    form.fill(PASSWORD).press("Delete")
    screen.hears("Key deleted")
    screen.start_dialog()
    sheet(window, "Delete: token", "Delete Secret?").press("Delete")
    screen.window("Approval Needed").shows("wants to delete the secret token")
    biod.reader.touch("one")
    window.shows("No secrets yet")
    assert sorted(keys()) == sorted(["device", name]) and window.unnamed_controls() == []


def test_a_secret_is_added_and_replaced_but_never_overwritten_by_adding(biod, screen):
    def value():
        return biod.ctl("secret", "get", "mail", by="alice", touches=["one"]).stdout

    window = open_page(screen, "Keys")
    sheet(window, "Add a Secret", "Add a Secret").fill({"Name": " mail ", "Value": " pä ss"}).press("Add")
    screen.hears("Secret added")
    form = sheet(window, "Add a Secret", "Add a Secret")
    form.fill({"Name": "mail", "Value": "other"}).press("Add")
    form.shows("called mail already")
    form.press("Cancel")
    assert value() == " pä ss"
    biod.reader.wait_until_closed()
    sheet(window, "Replace: mail", "Replace Secret").fill({"New value": "new"}).press("Replace")
    biod.reader.touch("one")
    screen.hears("Secret replaced")
    assert value() == "new"


def test_a_keys_set_up_is_agreed_to_shown_and_undone(biod, screen):
    def use():
        form = sheet(window, "Use…", "Use Key")
        screen.wait_for_keyboard("Use Key")
        choose(form, "Sign git commits", "Yes, every commit")
        form.find("Yes, every commit", "button")
        form.fill({"Log in to these hosts": "one.test"}).press("Use")
        form.shows("ABCD1234")
        assert settings.read_text() == own
        form.press("Continue Anyway")
        window.shows("Every repository")
        window.shows("one.test")
        assert "ssh-ed25519" in settings.read_text() and "gpgsign = true" in settings.read_text()

    def is_undone():
        return settings.read_text() == own and not any((screen.folder / ".ssh").iterdir())

    settings, own = screen.folder / ".gitconfig", "[user]\n\tsigningkey = ABCD1234\n"
    settings.write_text(own)
    shutil.chown(settings, "alice")
    biod.ctl("key", "create", "work", "--for", "ssh", by="alice")
    window = open_page(screen, "Keys").open_row("work")
    use()
    sheet(window, "Edit…", "Edit Key").fill({"Name": "job"}).press("Save")
    window.find("job", "label")
    sheet(window, "Stop Using…", "Stop Using Key?").press("Stop Using")
    window.shows("Not set up for ssh or git")
    assert is_undone()
    use()
    sheet(window, "Delete Key…", "Delete Key?").press("Delete")
    biod.reader.touch("one")
    screen.hears("Key deleted")
    assert is_undone()


def test_history_is_sentences_newest_first_and_items_can_be_found_among_many(biod, screen):
    biod.ctl("secret", "set", "git/token", by="alice", input="x")
    biod.ctl("secret", "get", "git/token", by="alice", touches=["one"])
    with biod.varlink() as call:
        for number in range(140):
            call("CreateKey", user="alice", key=f"k{number}")
        for number in range(110):
            call("SetSecret", user="alice", name=f"s{number:03}", value="eA==")
    biod.enroll("bob", finger="two")
    biod.ctl("verify", by="alice", touches=["stranger", "one"])
    window = open_page(screen, "History")
    window.shows("older entries")
    rows = [
        node.name() for node in window.walk() if node.role == "row" and ":" in node.property("Description")
    ]
    assert rows[:2] == ["biodctl confirmed that it was you, by finger", "A finger was not recognised"]
    assert (
        len(rows) == 50
        and all("stored the secret s0" in row for row in rows[2:])
        and "Today" in window.labels()
    )
    window.press("Show More")
    window.shows("secret s012")
    window.fill({"Search history": "TOKEN  read"}).find("biodctl read the secret git/token, by finger", "row")
    assert not any("s012" in label for label in window.labels())
    window.open_tab("Keys").find("81 more", "row")
    window.fill({"Search keys": "k139"}).find("k139", "row")
    window.fill({"Search secrets": " S109"}).find("s109", "row")


def test_pages_follow_a_lockout_and_the_daemon_and_a_finding_has_its_button(biod, screen):
    window = open_page(screen)
    biod.lock_out()
    window.shows("Fingers are locked")
    window.open_tab("System").shows("alice is locked out")
    assert not any("biodctl unlock" in label for label in window.labels())
    sheet(window, "Unlock…", "Unlock Your Fingers").fill(PASSWORD).press("Unlock")
    window.find("Enrolled", "row")
    biod.stop()
    window.shows("Fingers Are Unavailable")
    assert not any(word in label for label in window.labels() for word in (".sock", "systemctl"))
    biod.start()
    window.find("Enrolled", "row")


def test_the_first_run_leads_through_a_finger_a_test_the_passcode_and_the_offers(fresh):
    screen = Screen(fresh)
    try:
        for name, window in Tour(fresh, screen, Language("en")).first_run():
            if name == "offers":
                assert {"Login keyring", "Use your finger for passkeys", "Save a backup"} <= set(
                    window.labels()
                )
        window.shows("Right index finger")
        assert fresh.events()[-3:] == ["finger_enrolled", "login_succeeded", "passcode_set"]
    finally:
        screen.stop()


@pytest.fixture
def allow(biod, screen, make_desktop):
    """The real pkexec and polkitd, with the installed policy. It yields a function that allows one action."""
    root, bus = biod.folder / "root", make_desktop(polkit=False)
    variables = {"DESTDIR": str(root), "BINDIR": str(sandbox.BIN)}
    sandbox.run(
        sandbox.PROJECT / "packaging/install", "install-desktop", sandbox.BIN, env=os.environ | variables
    )
    shutil.copy(sandbox.UNPACKED / "usr/bin/pkexec", root)
    (root / "pkexec").chmod(0o4755)
    screen.environment |= {"PATH": f"{root}:{os.defpath}", "SHELL": "/bin/sh"}
    # pkexec empties its environment, so the bus and the daemon must be at their usual places in the sandbox.
    links = {Path("/run/dbus/system_bus_socket"): biod.folder / "bus", Path("/run/biod"): biod.runtime}
    for link, target in links.items():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(target)
    Path("/etc/pam.d/polkit-1").write_text("account required pam_permit.so\nsession required pam_permit.so\n")
    rules = Path("/etc/polkit-1/rules.d/00-test.rules")
    rules.parent.mkdir(parents=True, exist_ok=True)
    rules.write_text(
        f"polkit.addRule(function (action) {{ polkit.spawn(['/bin/test', '-e', '{root}/' + action.id]);"
        "return polkit.Result.YES; });"
    )
    subprocess.run(["useradd", "--system", "polkitd"], capture_output=True)
    overlay = f"mount -t overlay -o lowerdir={root}/usr/share:/usr/share overlay /usr/share"
    polkitd = f"{overlay}; exec {sandbox.UNPACKED}/usr/lib/polkit-1/polkitd --no-debug"
    screen.processes.append(
        subprocess.Popen(["unshare", "-m", "sh", "-ec", polkitd], env=os.environ | bus.environment)
    )
    eventually(lambda: bus.connection.has_owner("org.freedesktop.PolicyKit1"), "polkitd")
    yield lambda action: (root / action).touch()
    for path in *links, rules:
        path.unlink()


def test_it_shows_what_doctor_finds_and_backs_up_and_restores_through_pkexec(biod, screen, allow):
    window = open_page(screen, "System")
    findings = [each for each in biod.json("doctor", by="alice", expect=1) if each["subject"] == "pam"]
    window.shows(findings[0]["message"])
    labels = window.labels()
    assert all(each["message"] in labels for each in findings)

    file, passphrase = screen.folder / "saved", "a long passphrase, ünïcode too"
    choose_file(window, "Back Up…", "Save the Backup", file)
    form = screen.window("Choose a Passphrase")
    form.fill({"Passphrase": passphrase, "Repeat it": "another"}).press("Back Up")
    form.shows("do not match")
    form.fill({"Repeat it": passphrase}).press("Back Up")
    form.shows("did not allow it")
    assert not file.exists()
    allow("org.biod.backup")
    form.press("Back Up")
    screen.hears("Backup saved")

    biod.ctl("key", "create", "later", by="alice")
    allow("org.biod.restore")
    choose_file(window, "Restore…", "Choose a Backup", file)
    form = screen.window("Restore This Backup?")
    form.fill({"Passphrase": "another"}).press("Restore")
    form.shows("The passphrase is wrong")
    form.fill({"Passphrase": passphrase}).press("Restore")
    screen.hears("Backup restored")
    assert [key["name"] for key in biod.json("key", "list", by="alice")] == ["device"]


def test_an_earlier_accounts_items_are_taken_over_with_a_button(biod, screen, allow):
    biod.ctl("secret", "set", "old", by="alice", input="x")
    biod.ctl("retire", "alice")
    biod.enroll()
    window = open_page(screen, "System")
    window.shows("exist under an earlier account")
    allow("org.biod.reassign")
    sheet(window, "Take Over…", "Take Over These Items?").press("Take Over")
    screen.wait_until_closed("Take Over These Items?")
    window.open_tab("Keys").find("old", "row")
