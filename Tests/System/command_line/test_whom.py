"""Run as root by somebody else, biodctl asks whose credentials are meant."""

import pwd
from pathlib import Path

import pexpect
import pytest
from support import sandbox


def ends(terminal):
    terminal.expect(pexpect.EOF)
    terminal.close()
    return terminal.exitstatus


@pytest.mark.parametrize("command", ["biodctl enroll", "fprintd-enroll"])
def test_enrolling_under_real_sudo_is_for_the_person_who_typed_it(fresh, folder, command):
    (folder / "fprintd-enroll").symlink_to(sandbox.BIN / "biodctl")
    rule = Path("/etc/sudoers")
    original = rule.read_text()
    rule.write_text("alice ALL=(ALL) NOPASSWD:SETENV: ALL\n")
    try:
        terminal = fresh.on_terminal(f"sudo -E env PATH={folder}:$PATH {command}")
        terminal.expect(r"1  alice\s+2  root\s+Choose")
        terminal.sendline("")
        while terminal.expect(["Swipe your|touch again|to confirm", "Enrolled|enroll-completed"]) == 0:
            fresh.reader.touch("one")
        if command == "biodctl enroll":
            for offer in "keyring.*Choose", "Turn passkeys on":
                terminal.expect(offer)
                terminal.sendline("")
        assert ends(terminal) == 0
    finally:
        rule.write_text(original)
    assert (fresh.status("alice")["fingers"], fresh.status("root")["fingers"]) == (["right-index-finger"], [])


@pytest.mark.parametrize(
    "variable, answer, user",
    [("SUDO_USER", "root", "root"), ("DOAS_USER", "1", "bob"), ("PKEXEC_UID", "bob", "bob")],
)
def test_each_way_of_becoming_root_is_noticed(fresh, variable, answer, user):
    value = pwd.getpwnam("bob").pw_uid if variable == "PKEXEC_UID" else "bob"
    terminal = fresh.on_terminal(f"{variable}={value} biodctl passcode set", by=None)
    for prompt, typed in ("Choose", answer), ("New passcode", "271828"), ("Repeat", "271828"):
        terminal.expect(prompt)
        terminal.sendline(typed)
    assert ends(terminal) == 0
    assert [name for name in ("bob", "root") if fresh.status(name)["passcode"]] == [user]


@pytest.mark.parametrize("command", ["delete right-index", "passcode remove", "key create k", "secret set s"])
def test_no_answer_changes_nothing(biod, command):
    terminal = biod.on_terminal(f"SUDO_USER=alice biodctl {command}", by=None)
    terminal.expect("Choose")
    terminal.sendeof()
    terminal.expect("Nothing was changed")
    assert ends(terminal) == 1


@pytest.mark.parametrize(
    "line, by",
    [
        ("SUDO_USER=alice biodctl passcode set --user bob", None),
        ("SUDO_USER=root biodctl passcode set", None),
        ("SUDO_USER=nobody-here biodctl passcode set", None),
        ("SUDO_USER=alice biodctl passcode set", "bob"),
    ],
)
def test_it_does_not_ask_when_there_is_no_doubt(fresh, line, by):
    terminal = fresh.on_terminal(line, by=by)
    assert terminal.expect(["New passcode|Password for bob", "Whom"]) == 0
    terminal.close()


def test_with_no_terminal_root_means_root(fresh):
    assert ends(fresh.on_terminal("echo 271828 | SUDO_USER=alice biodctl passcode set", by=None)) == 0
    assert fresh.status("root")["passcode"] and not fresh.status("alice")["passcode"]
