"""The dialog, on a virtual display with the real daemon, through the accessibility tree and the keyboard."""

import os
import signal
import subprocess

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.desktop import run_until
from support.notifications import Notifications
from support.screen import ATSPI, Screen, until
from support.waiting import eventually

TITLE, EITHER = "Approval Needed", "Passcode or password"


@pytest.fixture
def key(biod):
    public = biod.folder / "key.pub"
    public.write_text(biod.ctl("key", "create", "github", "--for", "ssh", by="alice").stdout)
    return public


def use_key(daemon, key):
    environment = os.environ | {"SSH_AUTH_SOCK": str(daemon.runtime / "ssh-agent.sock")}
    command = [*sandbox.as_user("alice"), "ssh-add", "-T", key]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE)


def ready_field(dialog, name):
    """Waits until keys count."""
    field = dialog.field(name)
    until(lambda: field.has("focused") and not field.has("busy"), "the field to take keys")
    return field


def waiting(daemon):
    return daemon.ask("ListRequests", user="alice")["parameters"]["requests"]


def test_a_screen_reader_is_told_where_the_focus_is_in_the_first_dialog(biod, screen, key):
    focused = []

    def hear(_bus, _sender, path, _interface, _name, arguments):
        if arguments.unpack()[1]:
            focused.append(path)

    screen.bus.connection.bus.signal_subscribe(
        None, f"{ATSPI}.Event.Object", "StateChanged", None, "focused", 0, hear
    )
    screen.start_dialog()
    asking = use_key(biod, key)
    dialog = screen.window(TITLE)
    field = ready_field(dialog, "Password")
    run_until(lambda: field.place[1] in focused, "a focus event")
    dialog.press("Cancel")
    finish(asking)


def test_it_says_who_asks_follows_the_reader_and_closes_at_a_touch(biod, screen, key):
    screen.start_dialog()
    options = f"-c user.name=a -c user.email=a@b.c -c gpg.format=ssh -c user.signingkey={key}"
    git = biod.on_terminal(
        f"cd {screen.folder}; export HOME=$PWD SSH_AUTH_SOCK={biod.runtime}/ssh-agent.sock; git init -q .;"
        f"git {options} commit -qS --allow-empty -m one; echo status $?"
    )
    dialog = screen.window(TITLE)
    assert dialog.role == "dialog" and dialog.shows("wants") == "git wants to sign a commit"
    terminal = os.path.basename(os.readlink("/proc/self/exe"))
    device = os.readlink(f"/proc/{git.pid}/fd/0").removeprefix("/dev/")
    assert not any(device in label for label in dialog.labels())
    dialog.press("Details")
    dialog.shows("ssh-keygen (pid ")
    labels = dialog.labels()
    facts = {name: labels[labels.index(name) + 1] for name in ("Repository", "Key", "Started by", "Terminal")}
    assert facts == {
        "Repository": "~",
        "Key": "github",
        "Started by": "git",
        "Terminal": f"{terminal} ({device})",
    }
    assert "Repository: ~" in dialog.property("Description")
    assert dialog.field("Password").role == "password" and dialog.unnamed_controls() == []
    dialog.shows("your right index finger")
    for command, text in [
        ("RETRY 2", "off centre"),
        ("SCAN stranger", "Not recognised"),
        ("SCAN stranger", "Not recognised; try again (2 misses)"),
    ]:
        biod.reader.send(command)
        dialog.shows(text)
        screen.hears(text)
    biod.reader.touch("one")
    git.expect("status 0")
    screen.wait_until_closed(TITLE)


def test_after_misses_and_a_lockout_the_keyboard_alone_approves_and_cancels(biod, screen):
    biod.set_passcode()
    biod.ctl("secret", "set", "token", by="alice", input="hunter2")
    screen.start_dialog()

    def ask(misses):
        request = biod.begin("secret", "get", "token", by="alice")
        dialog = screen.window(TITLE)
        for _ in range(misses):
            biod.reader.touch("stranger")
        ready_field(dialog, EITHER)
        return request, dialog

    request, dialog = ask(misses=3)
    dialog.shows("Use your passcode or password")
    screen.keys("Escape")
    assert "denied" in finish(request).stderr
    screen.wait_until_closed(TITLE)

    request, dialog = ask(misses=2)
    dialog.shows("Fingers are locked")
    screen.type("111112\n")
    screen.hears("Incorrect passcode")
    screen.type("271828\n")
    assert finish(request).stdout == "hunter2"
    screen.wait_until_closed(TITLE)

    request, dialog = ask(misses=0)
    screen.keys("Tab")
    until(lambda: dialog.focused().name() == "Cancel", "Tab to reach Cancel")
    screen.keys("space")
    assert "denied" in finish(request).stderr


def test_keys_meant_for_another_window_do_nothing(biod, screen, key):
    screen.start_dialog()
    # The password is among them: it may have been meant for sudo.
    strokes = [*"correct", "space", *"horse", "Return", "Escape", *"ls", "Return", "Tab", "space"] * 3
    command = ["xdotool", "key", "--delay", "100", *strokes]
    with subprocess.Popen(command, env=screen.environment):
        request = use_key(biod, key)
        dialog = screen.window(TITLE)
        dialog.shows("Keys are ignored")
    ready_field(dialog, "Password")
    assert len(waiting(biod)) == 1 and biod.events()[-1] == "key_created"
    screen.type("correct horse\n")
    assert finish(request).returncode == 0


def test_many_requests_make_one_dialog_and_a_password_answers_the_one_on_show(biod, screen, key):
    screen.start_dialog()
    first = biod.begin("verify", "--reason", "first", by="alice")
    dialog = screen.window(TITLE)
    rest = [use_key(biod, key) for _ in range(4)]
    dialog.shows("4 more requests are waiting")
    assert len(screen.windows()) == 1
    dialog.fill({"Password": "correct horse"}).press("Approve")
    assert finish(first).returncode == 0
    dialog.shows("3 more requests are waiting")
    # What was typed for one request is gone when a touch ends it.
    dialog.fill({"Password": "correct horse"})
    eventually(lambda: biod.requests()[0].get("reader", {}).get("event") == "touch", "the next to listen")
    biod.reader.touch("one")
    dialog.shows("2 more requests are waiting")
    assert not dialog.find("Approve", "button").has("sensitive")
    dialog.press("Cancel All")
    assert sorted(finish(request).returncode for request in rest) == [0, 1, 1, 1]
    screen.wait_until_closed(TITLE)


def test_what_takes_only_a_finger_gets_no_field_and_the_callers_words_stay_text(biod, screen):
    biod.set_passcode()
    biod.ctl("secret", "set", "vault", "--policy", "finger", by="alice", input="x")
    screen.start_dialog()
    reason = "<b>Pay</b> &amp; \u202e_now"
    for words in ["secret", "get", "vault"], ["verify", "--with", "finger", "--reason", reason]:
        request = biod.begin(*words, by="alice")
        dialog = screen.window(TITLE)
        assert "password" not in [node.role for node in dialog.walk()] and dialog.focused().role == "image"
        assert ("“<b>Pay</b> &amp; ?_now”" in dialog.labels()) == (reason in words)
        reply = biod.ask(
            "Approve", user="alice", id=waiting(biod)[0]["id"], proof={"password": "correct horse"}
        )
        assert reply["error"] == "org.biod.FingerOnly"
        request.kill()
        finish(request)
        screen.wait_until_closed(TITLE)
    request = biod.begin("secret", "delete", "vault", by="alice")
    dialog = screen.window(TITLE)
    reply = biod.ask("Approve", user="alice", id=waiting(biod)[0]["id"], proof={"passcode": "271828"})
    assert reply["error"] == "org.biod.FingerOnly" and waiting(biod)[0]["methods"] == ["finger", "password"]
    dialog.fill({"Password": "correct horse"}).press("Approve")
    assert finish(request).returncode == 0


def test_each_request_is_shown_once_whatever_becomes_of_the_dialog(biod, screen, key):
    notifications = Notifications(screen.bus)
    screen.processes.append(notifications.process)
    # As when both systemd and autostart start it.
    earlier = screen.start(sandbox.BIN / "biodctl", "agent")
    screen.wait_for_dialog()
    screen.start(sandbox.BIN / "biodctl", "agent")
    assert earlier.wait() == 0

    def notified(count):
        eventually(lambda: len(notifications.calls("Notify")) >= count, "a notification")
        assert screen.windows() == [] and len(calls := notifications.calls("Notify")) == count
        return calls[-1][4]

    # Those that have a prompt of their own.
    login = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info")
    assert notified(1).startswith("pam-host")
    biod.reader.touch("one")
    login.result()
    terminal = biod.on_terminal("biodctl verify; echo status $?")
    assert notified(2).startswith("biodctl")
    biod.reader.touch("one")
    terminal.expect("status 0")

    request = use_key(biod, key)
    screen.window(TITLE)
    os.kill(crashed := screen.dialog_pid(), signal.SIGKILL)
    eventually(lambda: screen.dialog_pid() != crashed, "another dialog")
    screen.window(TITLE)
    assert len(notifications.calls("Notify")) == 2
    os.kill(screen.dialog_pid(), signal.SIGKILL)
    assert notified(3).startswith("ssh-add")
    biod.ctl("approve", "--with", "password", by="alice", input="correct horse\n")
    assert finish(request).returncode == 0

    # With none running, an app is told at once that no finger can answer.
    biod.lock_out()
    assert "locked" in biod.ctl("verify", by="alice", expect=1).stderr


def test_the_longest_request_fits_a_small_screen_with_large_text_in_the_dark_style(biod, screen):
    name = "W" * 128
    biod.ctl("key", "create", name, by="alice")
    screen.configure(text_scale=2, dark=True)
    screen.start_dialog()
    request = biod.begin(
        "sign", "--key", name, "--audience", "W" * 200, "--reason", "W" * 256, "n", by="alice"
    )
    dialog = screen.window(TITLE)
    ready_field(dialog, "Password")
    assert dialog.find("Details", "button").size()[1] > 30
    assert all(side <= room for side, room in zip(dialog.size(), Screen.SIZE, strict=True))
    assert screen.picture().convert("L").getpixel((12, 12)) < 80
    screen.type("correct horse\n")
    assert finish(request).returncode == 0


def test_on_wayland_and_after_the_daemon_has_restarted(biod, key):
    screen = Screen(biod, wayland=True)
    try:
        screen.start_dialog()
        biod.restart()
        request = use_key(biod, key)
        screen.window(TITLE).fill({"Password": "correct horse"}).press("Approve")
        assert finish(request).returncode == 0
        screen.wait_until_closed(TITLE)
    finally:
        screen.stop()


def test_beside_a_sudo_the_dialog_is_paused_until_its_button_is_pressed(biod, screen, key):
    screen.start_dialog()
    sudo = pam.Login(biod, pam.above_unix(biod)).expect("prompt")
    eventually(biod.reader.is_open)
    request = use_key(biod, key)
    dialog = screen.window(TITLE)
    dialog.shows("The reader is paused: pam-host is asking too.")
    biod.reader.wait_until_closed()
    dialog.press("Use Finger")
    biod.reader.touch("one")
    assert finish(request).returncode == 0
    assert sudo.expect("info", "paused").type("correct horse").result() == pam.SUCCESS


def test_it_names_the_command_and_each_secret_and_offers_shorter_windows(biod, screen):
    names = [f"shop/{name}" for name in ("API_KEY", "DATABASE_URL", "MAIL", "<b>")]
    for name in names:
        biod.ctl("secret", "set", name, "--reuse", "28800", by="alice", input="x")
    screen.start_dialog()
    words = ["run", *(f"--secret=V{index}={name}" for index, name in enumerate(names)), "true"]
    running = biod.begin(*words, by="alice")
    dialog = screen.window(TITLE)
    assert dialog.shows("wants") == "biodctl wants to run “true” with 4 secrets"
    assert dialog.shows("shop/") == ", ".join(names) and dialog.unnamed_controls() == []
    ready_field(dialog, "Password")
    whole = dialog.find("Allow for 8 hours", "radio")
    assert whole.has("checked")
    screen.tab_to(whole)
    screen.keys("Up", "Up", "Up", "space")
    eventually(lambda: waiting(biod)[0]["reuse"] == 0, "the choice to arrive")
    assert dialog.find("Allow this time only", "radio").has("checked")
    biod.reader.touch("one")
    assert finish(running).returncode == 0
    biod.ctl(*words, by="alice", touches=["one"])
    assert not any("reused" in event["detail"] for event in biod.json("audit"))
