"""biodctl's help, its errors, and how it behaves on and off a terminal."""

import json
import re
import signal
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
        ("--user alice status", "after the command"),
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
    terminal = biod.on_terminal("biodctl verify")
    for _ in range(3):
        terminal.expect("Swipe your")
        biod.reader.touch("stranger")
    for typed in "999000", "correct horse":
        terminal.expect("Passcode or password: ")
        terminal.sendline(typed)
    terminal.expect("Verified alice by password")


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


def test_a_passcode_typed_while_only_a_finger_will_do_reaches_neither_screen_nor_shell(biod):
    terminal = biod.on_terminal("biodctl verify --with finger; read -r line; echo got $line")
    terminal.expect_exact("reader")
    terminal.sendline("271828")
    biod.reader.touch("one")
    terminal.expect_exact("Verified")
    assert "271828" not in terminal.before
    terminal.sendline("next")
    terminal.expect_exact("got next")


ONE_PROMPT = "Finger, passcode or password: "


@pytest.mark.parametrize(
    "steps, ending",
    [
        (["type 271828\n"], "by passcode"),
        (["type correct horse\n"], "by password"),
        (["type 2718", "touch one"], "by finger"),
        (["type \n", "see " + ONE_PROMPT, "touch one"], "by finger"),
        (["type 999000\n", "see Incorrect passcode", "see " + ONE_PROMPT, "touch one"], "by finger"),
        (["type 271", "touch stranger", "see Not recognised", "type 828\n"], "by passcode"),
        (["type 271", *["touch stranger"] * 3, "see Passcode or password: ", "type 828\n"], "by passcode"),
        (["type 999000\n", "see " + ONE_PROMPT] * 2 + ["type 999000\n"], "biodctl: Incorrect passcode"),
        (["type \x04"], "is needed"),
        (["type 2718\x03"], ""),
    ],
)
def test_a_terminal_offers_every_method_at_one_prompt_and_is_left_as_it_was(biod, steps, ending):
    biod.set_passcode()
    terminal = biod.on_terminal(
        "trap : INT; stty -g; biodctl verify; echo over; stty -g; read -r a; echo got $a."
    )
    before = terminal.readline()
    terminal.expect_exact(ONE_PROMPT)
    for verb, _, text in (step.partition(" ") for step in steps):
        {"type": terminal.send, "touch": biod.reader.touch, "see": terminal.expect_exact}[verb](text)
    terminal.expect_exact("over\r\n")
    assert ending in terminal.before and not re.search("271|828|999|horse", terminal.before)
    assert terminal.readline() == before
    terminal.sendline("next")
    terminal.expect_exact("got next.")
    biod.reader.wait_until_closed()


def test_the_one_prompt_offers_only_what_the_policy_takes(biod):
    biod.set_passcode()
    biod.ctl("secret", "set", "vault", "--policy", "finger", by="alice", input="hunter2")
    terminal = biod.on_terminal("biodctl secret get vault; biodctl secret delete vault")
    terminal.expect_exact("reader")
    biod.reader.touch("one")
    terminal.expect_exact("hunter2")
    assert "password" not in terminal.before
    terminal.expect_exact("Finger or password: ")
    terminal.sendline("correct horse")
    terminal.expect_exact("Deleted")


def test_the_one_prompt_goes_on_after_ctrl_z(biod):
    terminal = biod.on_terminal("exec bash --norc")
    terminal.sendline("biodctl verify")
    terminal.expect_exact("Finger or password: ")
    terminal.sendcontrol("z")
    terminal.expect_exact("Stopped")
    biod.reader.wait_until_closed()
    terminal.sendline("fg")
    terminal.expect_exact("Finger or password: ")
    terminal.sendline("correct horse")
    terminal.expect_exact("by password")
    assert "horse" not in terminal.before


def test_a_frozen_daemon_ends_the_one_prompt(biod):
    terminal = biod.on_terminal("biodctl verify")
    terminal.expect_exact("Finger or password: ")
    biod.process.send_signal(signal.SIGSTOP)
    try:
        terminal.expect_exact("it is frozen")
    finally:
        biod.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(
    "line, status, kind",
    [
        ("biodctl key show nope --json", 1, "NotFound"),
        ("biodctl key show nope --js", 1, "NotFound"),
        ("biodctl verify --json --user alice", 1, "NotEnrolled"),
        ("biodctl key delete --json", 2, "InvalidInput"),
        ("biodctl key list --nope --json", 2, "InvalidInput"),
        ("biodctl --json frobnicate", 2, "InvalidInput"),
        ("biodctl key show \udcff --json", 2, "InvalidInput"),
        ("env BIOD_RUNTIME_DIR=/nonexistent biodctl secret list --json", 3, "Unavailable"),
        ("biodctl account whoami --json", 1, "NotFound"),
        ("biodctl account frobnicate --json", 2, "InvalidInput"),
        ("biod-server account lock --json", 2, "InvalidInput"),
        ("biod-server --json --nope", 2, "InvalidInput"),
        ("biodctl key show -- --json", 1, None),
        ("biodctl secret get nope --reason --json", 1, None),
    ],
)
def test_with_json_a_failure_is_an_object_with_its_kind_and_message(fresh, line, status, kind):
    environment = fresh.client_environment | {"PATH": f"{fresh.programs}:/usr/bin"}
    result = subprocess.run(line.split(), env=environment, capture_output=True, text=True, input="")
    expected = kind and {"kind": kind, "message": result.stderr.splitlines()[-1].partition(": ")[2]}
    assert (result.returncode, json.loads(result.stdout or "null")) == (status, expected)


def test_forgetting_a_mistyped_name_does_not_claim_to_have_done_it(biod):
    assert biod.ctl("forget", "alcie").stdout == "Nothing was stored for alcie.\n"


def test_the_daemon_refuses_an_unknown_option():
    assert subprocess.run([sandbox.BIN / "biod", "--nope"], capture_output=True).returncode == 2
