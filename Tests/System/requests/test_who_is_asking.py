"""The per-user agent with no dialog: a notification, or a line, for each waiting request."""

import subprocess

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.notifications import Notifications
from support.waiting import eventually


@pytest.fixture
def screen(biod, make_desktop):
    """A notification server, with alice's agent talking to it."""
    notifications = Notifications(make_desktop(polkit=False))
    command = [*sandbox.as_user("alice"), sandbox.BIN / "biodctl", "agent"]
    agent = subprocess.Popen(command, env=biod.client_environment | notifications.environment)
    yield notifications
    for process in agent, notifications.process:
        process.kill()
        process.wait()


def test_a_notification_names_the_program_key_and_reason_as_text_and_closes(biod, screen):
    reason = '<a href="x">Pay</a> &\x1b[2J\nrent'
    request = biod.begin("sign", "--audience", "bank", "--reason", reason, "n", by="alice")
    [(_, _, _, summary, body, actions, _, _)] = eventually(lambda: screen.calls("Notify"))
    assert (summary, actions) == ("Approval Needed", ["deny", "Deny"])
    assert body.splitlines() == [
        "biodctl wants to sign in to “bank” with the key device",
        "Key: device",
        'It says: “&lt;a href="x"&gt;Pay&lt;/a&gt; &amp;?[2J?rent”',
        "Touch the reader to allow it.",
    ]
    biod.reader.touch("one")
    assert finish(request).returncode == 0
    assert eventually(lambda: screen.calls("CloseNotification")) == [[1]]


def test_deny_ends_the_request_even_after_the_daemon_has_restarted(biod, screen):
    biod.restart()
    request = biod.begin("verify", by="alice", input="correct horse\n")
    eventually(lambda: screen.calls("Notify"))
    eventually(lambda: screen.press(1, "deny") or request.poll() is not None)
    result = finish(request)
    assert (result.returncode, "denied" in result.stderr) == (1, True)
    assert biod.events()[-1] == "request_denied"
    biod.reader.wait_until_closed()


def test_a_terminal_shows_the_same_to_that_user_alone(biod):
    biod.enroll("bob", finger="two")
    agent = biod.begin("agent", "--terminal", by="alice")
    agent.stderr.readline()
    biod.ctl("verify", by="bob", touches=["two"])
    login = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info")
    number, headline = agent.stdout.readline().split(": ")
    assert headline == f"pam-host (pid {login.process.pid}) wants to confirm that it is you\n"
    assert agent.stdout.readline() == "   Touch the reader to allow it.\n"
    biod.ctl("deny", number, by="bob", expect=1)
    biod.ctl("deny", number, by="alice")
    assert login.result() == pam.AUTHINFO_UNAVAIL
    request = biod.begin("verify", "--reason", "\x1b]0;title\x07", by="alice")
    assert [agent.stdout.readline() for _ in range(2)][1] == '   It says: "?]0;title?"\n'
    for process in agent, request:
        process.kill()
        finish(process)


def test_only_the_request_that_listens_says_touch_and_a_click_picks_another(biod, screen):
    def last_texts():
        """By what the request is for. A notification that is replaced keeps its number."""
        return {call[4].split(" wants to ")[1][:7]: call for call in screen.calls("Notify")}

    sudo = pam.Login(biod, pam.above_unix(biod)).expect("prompt")
    eventually(lambda: screen.calls("Notify"))
    request = biod.begin("sign", "--audience", "bank", "n", by="alice")
    eventually(lambda: ["is paused" in call[4] for call in last_texts().values()] == [True, True])
    assert "default" in last_texts()["sign in"][5]
    assert not any("Touch" in call[4] for call in screen.calls("Notify")[1:])
    eventually(lambda: screen.press(2, "default") or "Touch the reader" in last_texts()["sign in"][4])
    assert "is paused" in last_texts()["confirm"][4]
    biod.reader.touch("one")
    assert finish(request).returncode == 0
    assert sudo.type("correct horse").result() == pam.SUCCESS
