import re
import subprocess
import termios

import pexpect
import pytest
from support import sandbox


def test_status_answers_with_no_reader_and_nothing_enrolled(make_daemon):
    status = make_daemon().start().json("status", by="alice")
    assert [status[key] for key in ("readers", "fingers", "passcode", "lockedOut")] == [[], [], False, False]


def test_every_command_has_help_with_examples_and_needs_no_daemon_for_it(make_daemon):
    daemon = make_daemon()
    commands = re.findall(r"^  ([a-z-]+(?: [a-z]+)?) +[A-Z]", daemon.ctl("--help").stdout, re.MULTILINE)
    assert {"status", "passcode set", "key show", "audit verify"} <= set(commands)
    for command in commands:
        assert f"biodctl {command}" in daemon.ctl(*command.split(), "--help").stdout.split("Examples:")[1]


@pytest.mark.parametrize(
    "line, remedy",
    [
        ("frobnicate", "--help"),
        ("enrol", "did you mean enroll"),
        ("--json status", "after the command"),
        ("passcode", "passcode set"),
        ("enroll right-toe", "right-index"),
        ("delete", "usage"),
        ("sign nonce", "--audience"),
        ("sign --audience a -nonce", "put -- before it"),
        ("enroll --finger thumb", "usage: biodctl enroll [FINGER]"),
        ("verify --with luck", "finger, passcode or password"),
        ("verify --with", "needs a value"),
        ("audit --since yesterday", "2026-03-01"),
        ("audit --type nope", "login_succeeded"),
        ("key show device --format der", "jwk, pem, ssh"),
    ],
)
def test_bad_usage_says_what_to_do(fresh, line, remedy):
    refused = fresh.ctl(*line.split(), expect=2)
    assert (refused.stdout, remedy in refused.stderr) == ("", True)


def test_h_asks_for_help_only_where_it_is_an_option(fresh):
    assert fresh.ctl("secret", "set", "-h").stdout.startswith("Usage: biodctl secret set")
    fresh.ctl("secret", "set", "--policy", "open", "--", "-h", input="value")
    assert [secret["name"] for secret in fresh.json("secret", "list")] == ["-h"]


def test_after_three_wrong_fingers_the_other_methods_are_tried(biod):
    biod.set_passcode()
    verified = biod.json("verify", by="alice", touches=["stranger"] * 3, input="999000\ncorrect horse\n")
    assert verified["method"] == "password"


def test_enrolment_on_a_terminal_hides_the_password_and_draws_a_bar(fresh):
    terminal = fresh.on_terminal("exec biodctl enroll")
    terminal.expect_exact("Password for alice: ")
    terminal.sendline("correct horse")
    terminal.expect_exact("[....................] 0/6")
    assert "correct" not in terminal.before
    for _ in range(6):
        fresh.reader.touch("one")
    terminal.expect_exact("\r\x1b[K\x1b[?7l[##########..........] 3/6")
    terminal.expect_exact("Enrolled right-index-finger")


def test_a_passcode_is_typed_twice_on_a_terminal(fresh):
    terminal = fresh.on_terminal("exec biodctl passcode set")
    for shown, typed in [
        ("Password for alice: ", "correct horse"),
        ("New passcode: ", "271828"),
        ("Repeat it: ", "271829"),
        ("Passcodes do not match\r\nNew passcode: ", "271828"),
        ("Repeat it: ", "271828"),
    ]:
        terminal.expect_exact(shown)
        terminal.sendline(typed)
    terminal.expect_exact("Passcode set.")


def test_ctrl_c_at_a_hidden_prompt_turns_echo_back_on(fresh):
    terminal = fresh.on_terminal("exec biodctl unlock")
    terminal.expect_exact("Password: ")
    terminal.sendintr()
    terminal.expect(pexpect.EOF)
    assert termios.tcgetattr(terminal.child_fd)[3] & termios.ECHO


def test_a_passcode_typed_while_a_finger_is_awaited_reaches_neither_screen_nor_shell(biod):
    terminal = biod.on_terminal("biodctl verify; read -r line; echo got $line")
    terminal.expect_exact("reader")
    terminal.sendline("271828")
    biod.reader.touch("one")
    terminal.expect_exact("Verified")
    assert "271828" not in terminal.before
    terminal.sendline("next")
    terminal.expect_exact("got next")


def test_forgetting_a_mistyped_name_does_not_claim_to_have_done_it(biod):
    assert biod.ctl("forget", "alcie").stdout == "Nothing was stored for alcie.\n"


def test_the_daemon_refuses_an_unknown_option():
    assert subprocess.run([sandbox.BIN / "biod", "--nope"], capture_output=True).returncode == 2
