"""Debian's own sudo, su and login, on a real pty."""

import fcntl
import os
import re
import socket
import subprocess
import termios
from pathlib import Path

import pytest
from support import pam, sandbox
from support.languages import Language
from support.terminal import on_terminal
from support.waiting import eventually

TIOCGPTPEER = 0x5441
PROMPT = "Finger, passcode or password for alice: "
# What to type at a shell, and as whom, to get a prompt for alice and then print "in 42".
HOSTS = {
    "sudo": ("alice", "sudo -k sh -c 'echo in $((6*7))'"),
    "su": ("alice", "su alice -c 'echo in $((6*7))'"),
}
# What each says by itself when it gets no password.
LAST_WORDS = {
    "sudo": "sudo: (no password was provided|PAM authentication error: .*|a password is required)$",
    "su": "su: Authentication failure$",
}


@pytest.fixture
def system(biod):
    """biod in this sandbox's common-auth, with alice a sudoer."""
    biod.set_passcode()
    Path("/etc/sudoers").write_text("Defaults !lecture, !fqdn\nalice ALL=(ALL) ALL\n")
    common = Path("/etc/pam.d/common-auth")
    original = common.read_text()
    common.write_text(pam.above_unix(biod))
    yield biod
    common.write_text(original)


def terminal(*command):
    environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "PS1": "ready> ", "TERM": "dumb"}
    return on_terminal(*command, environment=environment)


def at_prompt(host, prompt=PROMPT):
    user, command = HOSTS[host]
    shell = terminal(*sandbox.as_user(user), "sh", "-i")
    shell.expect_exact("ready> ")
    shell.settings = termios.tcgetattr(shell.child_fd)
    shell.sendline(command)
    shell.expect_exact(prompt)
    shell.waitnoecho()
    return shell


def assert_as_it_was(shell):
    shell.expect_exact("ready> ")
    assert termios.tcgetattr(shell.child_fd) == shell.settings
    shell.sendline("echo status $?")
    shell.expect(r"status \d+\r\nready> ")
    assert shell.before == "echo status $?\r\n"
    assert processes_on(shell) == [str(shell.pid)]
    shell.close(force=True)


def processes_on(shell):
    return subprocess.check_output(["ps", "-o", "pid=", "--sid", str(shell.pid)], text=True).split()


@pytest.mark.parametrize("host", HOSTS)
def test_a_finger_wins_over_half_a_password_and_leaves_no_trace(system, host):
    shell = at_prompt(host)
    shell.send("correct ho")
    system.reader.touch("one")
    shell.expect_exact("in 42")
    assert "correct" not in shell.before
    assert_as_it_was(shell)


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("answer", ["correct horse", "271828"])
def test_a_typed_answer_wins_over_the_reader(system, host, answer):
    shell = at_prompt(host)
    shell.sendline(answer)
    shell.expect_exact("in 42")
    assert shell.before.strip() == ""
    assert_as_it_was(shell)


@pytest.mark.parametrize("host", HOSTS)
def test_enter_alone_asks_again(system, host):
    shell = at_prompt(host)
    shell.sendline("")
    shell.expect_exact(PROMPT)
    shell.waitnoecho()
    shell.sendline("correct horse")
    shell.expect_exact("in 42")


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("key", ["c", "d"])
def test_giving_up_at_the_prompt_ends_it_and_frees_the_reader(system, host, key):
    shell = at_prompt(host)
    eventually(system.reader.is_open)
    shell.sendcontrol(key)
    eventually(lambda: processes_on(shell) == [str(shell.pid)], "the host to end")
    shell.expect("(?=ready> )")
    said = shell.before.replace("^C", "").strip().splitlines()
    assert [line for line in said if not re.match(LAST_WORDS[host], line)] == []
    system.reader.wait_until_closed()
    assert_as_it_was(shell)


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("way_back", [["fg"], ["bg", "fg"]])
def test_after_ctrl_z_the_next_command_gets_the_touch_and_the_stopped_one_asks_again(system, host, way_back):
    """Without -k, sudo locks its record of the terminal while it asks."""
    command = {"sudo": "sudo sh", "su": "su alice"}[host] + " -c 'echo {} $((6*7))'"
    shell = terminal(*sandbox.as_user("alice"), "sh", "-i")
    for name in "first", "second":
        shell.expect_exact("ready> ")
        assert shell.getecho()
        shell.sendline(command.format(name))
        shell.expect_exact(PROMPT)
        eventually(system.reader.is_open)
        if name == "first":
            shell.sendcontrol("z")
            eventually(lambda: not system.reader.is_open(), "the stopped host to let go")
    system.reader.touch("one")
    shell.expect_exact("second 42")
    system.reader.wait_until_closed()
    for line in way_back:
        shell.expect_exact("ready> ")
        shell.sendline(line)
        if line == "bg":
            shell.expect_exact("echo first")
            eventually(
                lambda: "T" in subprocess.check_output(["ps", "-o", "s=", "--sid", str(shell.pid)], text=True)
            )
    shell.expect_exact(PROMPT)
    assert "first 42" not in shell.before
    system.reader.touch("one")
    shell.expect_exact("first 42")
    shell.expect_exact("ready> ")
    assert shell.getecho()
    shell.close(force=True)


def test_after_ctrl_z_in_finger_mode_the_next_sudo_does_not_wait_for_the_stopped_one(system):
    Path("/etc/pam.d/common-auth").write_text(pam.alone(system, "mode=finger"))
    shell = terminal(*sandbox.as_user("alice"), "sh", "-i")
    for name in "first", "second":
        shell.expect_exact("ready> ")
        shell.sendline(f"sudo sh -c 'echo {name} $((6*7))'")
        shell.expect("finger")
        if name == "first":
            shell.sendcontrol("z")
    system.reader.touch("one")
    shell.expect_exact("second 42")
    shell.sendline("fg")
    shell.expect("finger")
    system.reader.touch("one")
    shell.expect_exact("first 42")
    shell.close(force=True)


def with_faillock(folder, ours=""):
    """Returns a function that counts alice's failures."""
    faillock = f"pam_faillock.so dir={folder}"
    Path("/etc/pam.d/common-auth").write_text(f"""
        auth required {faillock} preauth
        {ours and f"auth [success=2 default=ignore] {ours}"}
        auth [success=1 default=ignore] pam_unix.so nodelay try_first_pass
        auth [default=die] {faillock} authfail
        auth required pam_permit.so
    """)

    def failures():
        tally = subprocess.check_output(["faillock", "--dir", folder, "--user", "alice"], text=True)
        return len(re.findall(r"V$", tally, re.MULTILINE))

    return failures


@pytest.mark.parametrize(
    "host, key, with_biod, without",
    [("sudo", "c", 0, 1), ("sudo", "d", 0, 1), ("su", "c", 0, 0), ("su", "d", 1, 1)],
)
def test_giving_up_counts_no_more_than_under_pam_unix_alone(system, folder, host, key, with_biod, without):
    for ours, prompt, total in (pam.module(system), PROMPT, with_biod), ("", "assword", with_biod + without):
        failures = with_faillock(folder, ours)
        shell = at_prompt(host, prompt)
        shell.sendcontrol(key)
        shell.expect_exact("ready> ")
        assert failures() == total
        shell.close(force=True)


def test_a_finger_login_adds_nothing_to_faillock(system, folder):
    failures = with_faillock(folder, pam.module(system))
    shell = at_prompt("sudo")
    for finger in "stranger", "one":
        system.reader.touch(finger)
    shell.expect_exact("\r\nNot recognised")
    shell.expect_exact("in 42")
    assert failures() == 0
    shell = at_prompt("sudo")
    shell.sendcontrol("c")
    shell.expect_exact("ready> ")
    assert failures() == 0
    shell = at_prompt("sudo")
    shell.sendline("wrong")
    shell.expect_exact("try again")
    assert failures() == 1


def test_giving_up_after_a_wrong_password_is_logged(system, folder):
    """The terminal gets a /dev/log of its own."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        (folder / "dev").mkdir()
        syslog.bind(str(folder / "dev/log"))
        syslog.settimeout(20)
        devices = f"cd {folder}/dev; for d in tty null; do touch $d; mount --bind /dev/$d $d; done"
        line = f'{devices}; mount --rbind {folder}/dev /dev; exec "$@"'
        shell = terminal(
            "unshare", "--mount", "sh", "-ec", line, "sh", *sandbox.as_user("alice"), "sudo", "-k", "true"
        )
        for key in "wrong\n", "\x04":
            shell.expect_exact(PROMPT)
            shell.waitnoecho()
            shell.send(key)
        while b"pam_biod: 1 incorrect password attempts for alice" not in syslog.recv(1024):
            pass


def sudo(*words, **options):
    command = [*sandbox.as_user("alice"), "sudo", "-k", *words]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, text=True, cwd="/", start_new_session=True, **pipes, **options)


def askpass(folder, script):
    (folder / "askpass").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "askpass").chmod(0o755)
    return os.environ | {"SUDO_ASKPASS": str(folder / "askpass")}


def test_scripts_and_askpass_do_not_wait_for_a_finger(system, folder):
    assert sudo("-S", "cat").communicate("correct horse\nthe rest\n", timeout=20)[0] == "the rest\n"
    assert "password is required" in sudo("-n", "true").communicate(timeout=20)[1]
    answering = askpass(folder, "echo correct horse")
    assert sudo("-A", "id", "-u", env=answering).communicate(timeout=20)[0] == "0\n"


def test_cancelling_the_askpass_window_ends_sudo(system, folder):
    process = sudo("-A", "true", env=askpass(folder, "echo asked >&2; exit 1"))
    assert (process.communicate(timeout=20)[1].count("asked"), process.returncode) == (1, 1)


@pytest.mark.parametrize("arguments", ["", "mode=finger"])
def test_messages_stay_out_of_the_commands_output(system, arguments):
    Path("/etc/pam.d/common-auth").write_text(pam.above_unix(system, arguments))
    process = sudo("-S", "echo", "output")
    system.reader.send("RETRY 1")
    assert any("too quick" in line for line in process.stderr)
    system.reader.touch("one")
    assert (process.stdout.read(), process.wait()) == ("output\n", 0)


def test_a_finger_closes_the_askpass_window_and_leaves_piped_input_alone(system, folder):
    shared = folder / "shared"
    shared.mkdir(mode=0o777)
    shared.chmod(0o777)
    process = sudo("-A", "cat", env=askpass(folder, f"tail -f /dev/null & echo $$ $! > {shared}/pids; wait"))
    pids = eventually(lambda: (shared / "pids").exists() and (shared / "pids").read_text().split())
    system.reader.touch("one")
    assert process.communicate("piped\n", timeout=20)[0] == "piped\n"
    assert [pid for pid in pids if Path("/proc", pid).exists()] == []


def test_with_nowhere_to_ask_sudo_ends_and_counts_nothing(system, folder):
    failures = with_faillock(folder, pam.module(system))
    process = sudo("true")
    assert process.communicate(timeout=20)[1].count("a terminal is required") == 1
    assert (process.returncode, failures()) == (1, 0)


def test_su_gives_another_user_no_finger_though_it_runs_as_root(system):
    shell = terminal(*sandbox.as_user("bob"), "su", "alice", "-c", "true")
    shell.expect(": ")
    assert shell.before == "Password"


@pytest.mark.parametrize("answer", [None, "271828", "correct horse"])
def test_login_on_a_console(system, answer):
    console = terminal("login", "alice")
    # util-linux's login closes the terminal and opens it again. Unless it is held, that reads as its end.
    with open(fcntl.ioctl(console.child_fd, TIOCGPTPEER, os.O_RDONLY | os.O_NOCTTY)):
        console.expect_exact(PROMPT)
    console.waitnoecho()
    console.sendline(answer) if answer else system.reader.touch("one")
    console.expect_exact("$ ")
    console.sendline("id -un")
    console.expect_exact("\r\nalice\r\n")
    console.close(force=True)


def sudo_in(language, *words):
    command = ["env", *(f"{name}={value}" for name, value in language.environment.items()), "sudo", "-k"]
    return terminal(*sandbox.as_user("alice"), *command, *words, "sh", "-c", "echo in $((6*7))")


@pytest.mark.parametrize("code", ["de", "ja", "ar"])
def test_sudo_asks_in_its_users_language(system, code):
    language = Language(code)
    sudo = sudo_in(language)
    sudo.expect_exact("[sudo] " + language("Finger, passcode or password for {0}: ", "alice"))
    system.reader.touch("stranger")
    sudo.expect_exact(language("Not recognised; try again"))
    system.reader.touch("one")
    sudo.expect_exact("in 42")
    assert language("Not recognised; try again") != "Not recognised; try again"


def test_a_tool_that_gives_sudo_its_own_prompt_still_finds_it(system):
    """As ansible does."""
    prompt = "[sudo via ansible, key=abc] password:"
    sudo = sudo_in(Language("de"), "-S", "-p", prompt)
    sudo.expect_exact(prompt)
    sudo.waitnoecho()
    sudo.sendline("correct horse")
    sudo.expect_exact("in 42")


@pytest.mark.parametrize("wrong", ["{7}", "%s%s%n", "{0} {who}"])
def test_a_wrong_placeholder_in_a_catalogue_gives_the_english_prompt(system, wrong):
    sudo = sudo_in(Language("de", edit=lambda text: re.sub(r"(?m)^(msgstr .*)\{0\}", rf"\1{wrong}", text)))
    sudo.expect_exact(PROMPT)
    system.reader.touch("one")
    sudo.expect_exact("in 42")


def test_the_module_sets_no_locale_in_a_host_that_has_none(system):
    wrapper = ["env", *(f"{name}={value}" for name, value in Language("de").environment.items())]
    login = pam.Login(system, pam.alone(system, "mode=finger"), wrapper=wrapper)
    login.expect("info", "your right index finger")
    system.reader.touch("one")
    assert login.result() == pam.SUCCESS
