"""polkit's helper, between its agents and the module."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import pam, sandbox
from support.desktop import configure
from support.terminal import on_terminal
from support.waiting import eventually

HELPER = "usr/lib/polkit-1/polkit-agent-helper-1"
PROMPT = "Finger, passcode or password: "


@pytest.fixture
def polkit(biod, folder):
    """A folder with polkit's files, in which the helper is setuid. Its PAM service uses biod."""
    biod.set_passcode()
    root = folder / "polkit"
    for part in "usr/lib/polkit-1", "usr/share/polkit-1":
        shutil.copytree(sandbox.UNPACKED / part, root / part, symlinks=True)
    (root / HELPER).chmod(0o4755)
    service = Path("/etc/pam.d/polkit-1")
    service.write_text(pam.above_unix(biod) + "account required pam_permit.so\n")
    yield root
    service.unlink()


def start_helper(polkit):
    """As an agent with a window does: from a process with no terminal."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [*sandbox.as_user("alice"), "sh", "-c", '"$0" alice; exit', polkit / HELPER]
    helper = subprocess.Popen(command, text=True, bufsize=1, start_new_session=True, **pipes)
    helper.stdin.write("cookie\n")
    assert helper.stdout.readline() == f"PAM_PROMPT_ECHO_OFF {PROMPT}\n"
    return helper


def was_accepted(helper):
    """It turns to polkitd, of which there is none here, only when PAM has said yes."""
    helper.wait(20)
    return helper.stderr.read().startswith("Error getting authority")


@pytest.mark.parametrize("answer", [None, "271828", "correct horse"])
def test_a_dialog_takes_a_finger_or_an_answer(biod, polkit, answer):
    helper = start_helper(polkit)
    helper.stdin.write(answer + "\n") if answer else biod.reader.touch("one")
    assert was_accepted(helper)


def test_a_miss_sends_no_message_that_would_erase_half_a_password(biod, polkit):
    helper = start_helper(polkit)
    biod.reader.touch("stranger")
    eventually(lambda: "invalid_finger" in biod.events())
    biod.reader.touch("one")
    assert was_accepted(helper)
    assert "PAM_" not in helper.stdout.read()


@pytest.fixture
def text_agent(make_desktop, polkit):
    """polkit's own agent on a terminal, at its prompt, with the real polkitd behind it."""
    desktop = make_desktop(polkit=False)
    subprocess.run(["useradd", "--system", "polkitd"], capture_output=True)
    Path("/run/dbus").mkdir(exist_ok=True)
    system_bus = Path("/run/dbus/system_bus_socket")  # The helper reads no environment.
    system_bus.symlink_to(desktop.address.removeprefix("unix:path="))
    (polkit / "usr/share/polkit-1/actions/test.policy").write_text(
        '<policyconfig><action id="test.act"><description>Act</description><message>Act</message>'
        "<defaults><allow_any>auth_self</allow_any></defaults></action></policyconfig>"
    )
    overlay = f'mount -t overlay -o lowerdir={polkit}/usr:/usr overlay /usr && exec "$@"'
    installed = ["unshare", "--mount", "sh", "-c", overlay, "sh"]
    with subprocess.Popen([*installed, "/usr/lib/polkit-1/polkitd", "--no-debug"]) as polkitd:
        eventually(lambda: desktop.connection.has_owner("org.freedesktop.PolicyKit1"), "polkitd")
        pkcheck = shutil.copy(sandbox.UNPACKED / "usr/bin/pkcheck", polkit)
        line = f"{pkcheck} -a test.act -p $$ -u --enable-internal-agent; echo status $?"
        environment = {"PATH": "/usr/bin:/bin"}
        agent = on_terminal(*installed, *sandbox.as_user("alice"), "sh", "-c", line, environment=environment)
        try:
            agent.expect_exact("Passcode or password, or a finger and then Enter: ")
            agent.waitnoecho()
            yield agent
        finally:
            agent.close(force=True)
            polkitd.terminate()
            system_bus.unlink()


def test_a_finger_leaves_a_text_agents_terminal_alone(biod, text_agent):
    helpers = subprocess.check_output(["pgrep", "-s", str(text_agent.pid), "polkit-agent"], text=True).split()
    biod.reader.touch("one")
    eventually(lambda: Path("/proc", helpers[0], "cmdline").read_text() == "", "the helper to end")
    assert not text_agent.getecho()
    text_agent.sendline("correct horse")
    text_agent.expect_exact("status 0")
    assert "correct" not in text_agent.before


def test_enter_at_a_text_agent_goes_on_to_the_finger(biod, text_agent):
    text_agent.sendline("")
    text_agent.expect("(Place|Swipe) your")
    biod.reader.touch("one")
    text_agent.expect_exact("status 0")


class TestHelperOutsideTheSession:
    """From polkit 127, systemd starts the helper as root on the agent's socket. The test is the agent."""

    @pytest.fixture
    def logind(self, make_desktop):
        self.desktop = make_desktop(logind=True)
        self.seated, self.remote = (
            self.desktop.logind.add_session("alice", remote=flag) for flag in (False, True)
        )
        return self.desktop.logind

    @pytest.fixture
    def fresh(self, logind, make_daemon):
        logind.put_callers_in(self.seated)
        return configure(self.desktop.attach(make_daemon("device")), "login-services = polkit-1").start()

    def first_line(self, biod, by=None):
        confdir = Path(tempfile.mkdtemp(dir=biod.folder))
        confdir.chmod(0o755)
        (confdir / "polkit-1").write_text(pam.above_unix(biod))
        agent, theirs = socket.socketpair()
        host = [*sandbox.as_user(by), biod.programs / "pam-host", "--confdir", confdir, "polkit-1", "alice"]
        with theirs, subprocess.Popen(host, stdin=theirs, stdout=subprocess.PIPE, text=True) as helper, agent:
            return helper.stdout.readline()

    def test_the_agents_seat_decides(self, logind, biod):
        logind.put_callers_in(None, but={os.getpid(): self.remote})
        assert "inger" not in self.first_line(biod)
        logind.put_callers_in(self.remote, but={os.getpid(): self.seated})
        assert "inger" in self.first_line(biod)

    def test_a_helper_that_a_user_started_cannot_borrow_a_seat(self, logind, biod):
        logind.put_callers_in(self.remote, but={os.getpid(): self.seated})
        assert "inger" not in self.first_line(biod, by="alice")
