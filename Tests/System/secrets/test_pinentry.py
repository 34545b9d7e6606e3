"""pinentry-biod, with real gpg, pass and pinentry-tty."""

import subprocess
from shlex import join, quote

import pexpect
import pytest
from support import sandbox
from support.daemon import finish
from support.home import (
    HOME,
    approve,
    recipe,
    run,
    secret_names,
    shell,
    store,
    touch_for,
    waiting_request,
    write,
)
from support.ssh import must_ask
from support.waiting import eventually

PASSPHRASE = "100% é horse"
BATCH = "gpg --batch --pinentry-mode loopback"


@pytest.fixture
def gpg(biod, home):
    """Alice has a key under a passphrase, and a pass store. Her agent remembers nothing."""
    write({".gnupg/gpg-agent.conf": "default-cache-ttl 0\ns2k-count 65536\n"})
    run(biod, "chmod 700 .gnupg; mkdir -p .config/biod; ln -s /usr/bin/pinentry-tty .config/biod/pinentry")
    try:
        run(
            biod,
            f"{BATCH} --passphrase '{PASSPHRASE}' --quick-generate-key a@example.com future-default",
        )
        run(biod, "pass init a@example.com; echo hunter2 | pass insert -e mail")
        run(biod, recipe("## gpg and pass", "secrets"))
        yield biod
    finally:
        run(biod, "gpgconf --kill gpg-agent")


def answer(terminal, *steps):
    for step in steps:
        terminal.expect_exact("Passphrase:" if len(step) > 1 else "[knv]?")
        eventually(lambda: not terminal.getecho(), "the pinentry to listen")
        terminal.send(step + "\n" * (len(step) > 1))
    return terminal


def finished(terminal):
    terminal.expect(pexpect.EOF)
    assert "hunter2" in terminal.before and "status 0" in terminal.before


def showing_mail(daemon):
    """The pinentry opens the terminal by its name, so that must be hers."""
    hers = quote(f"export HOME={HOME} GPG_TTY=$(tty); pass show mail; echo status $?")
    return daemon.on_terminal(
        f"chown alice $(tty); exec {join(sandbox.as_user('alice'))} sh -c {hers}", by=None
    )


def test_a_passphrase_that_she_chose_to_keep_is_given_for_a_touch(gpg):
    finished(answer(showing_mail(gpg), "wrong", "k", PASSPHRASE))
    [name] = eventually(lambda: secret_names(gpg))
    request, result = approve(gpg, shell(gpg, "pass show mail"))
    assert result.stdout == "hunter2\n"
    assert (request["program"], request["item"]["name"]) == ("pass", name) and "a@example.com" in request[
        "reason"
    ]
    must_ask(gpg, shell(gpg, "pass show mail"))
    terminal = showing_mail(gpg)
    terminal.expect_exact("your right index finger")
    for _ in range(3):
        gpg.reader.touch("stranger")
    finished(answer(terminal, PASSPHRASE))
    terminal = showing_mail(gpg)
    terminal.expect_exact("or press Enter")
    terminal.sendline("unseen")
    terminal.expect_exact("Passphrase:")
    assert "unseen" not in terminal.before and not gpg.requests()
    terminal.sendline(PASSPHRASE)
    finished(terminal)
    gpg.stop()
    finished(answer(showing_mail(gpg), PASSPHRASE))


def test_not_now_asks_again_and_never_does_not(gpg):
    finished(answer(showing_mail(gpg), PASSPHRASE, "n"))
    assert secret_names(gpg) == []
    finished(answer(showing_mail(gpg), PASSPHRASE, "v"))
    finished(answer(showing_mail(gpg), PASSPHRASE))
    assert [name.split("#")[1] for name in secret_names(gpg)] == ["never"]


def test_three_wrong_passphrases_keep_nothing(gpg):
    answer(showing_mail(gpg), "wrong", "k", "worse", "worst").expect_exact("status 2")
    assert secret_names(gpg) == []


def test_a_kept_passphrase_that_has_been_changed_is_deleted_and_the_new_one_kept(gpg):
    finished(answer(showing_mail(gpg), PASSPHRASE, "k"))
    [name] = eventually(lambda: secret_names(gpg))
    approve(gpg, shell(gpg, f"printf outdated | biodctl secret set {name}"))
    failing = shell(gpg, "pass show mail")
    touch_for(gpg, "read", "delete")
    assert finish(failing).returncode == 2 and secret_names(gpg) == []
    finished(answer(showing_mail(gpg), PASSPHRASE, "k"))
    approve(gpg, shell(gpg, "pass show mail"))


def test_ctrl_c_at_gpg_withdraws_the_request_and_brings_no_prompt(gpg):
    finished(answer(showing_mail(gpg), PASSPHRASE, "k"))
    eventually(lambda: secret_names(gpg))
    terminal = showing_mail(gpg)
    waiting_request(gpg)
    terminal.sendintr()
    eventually(lambda: not gpg.requests() and not pinentries(gpg), "the pinentry to end")


def pinentries(daemon):
    looking = ["pgrep", "--ns", str(daemon.process.pid), "--nslist", "mnt", "-r", "R,S,D", "pinentry"]
    return subprocess.run(looking, capture_output=True, text=True).stdout.split()


@pytest.mark.usefixtures("home")
def test_the_signal_with_which_gpg_agent_ends_it_ends_the_systems_pinentry_too(biod):
    waiting = "#!/bin/sh\necho OK; read -r _; kill -INT $PPID; exec cat <>fifo\n"
    write({".config/biod/pinentry": waiting})
    # Its standard error is ours, so the shell's output ends only once it has gone.
    ending = shell(biod, "mkfifo fifo; chmod +x .config/biod/pinentry; echo GETPIN | pinentry-biod")
    assert finish(ending).returncode == 130


ALLOW, KEY = "OPTION allow-external-password-cache", "SETKEYINFO n/ABC"
OTHER = """#!/bin/sh
echo OK
while read -r word _; do
  [ "$word" != GETPIN ] || echo "D typed"
  echo "ERR 1 $word"
done
"""


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize(
    "lines, is_given",
    [
        ([ALLOW, KEY], True),
        ([ALLOW + "\r", "# comment", "", "setkeyinfo  n/%41BC"], True),
        ([KEY], False),
        ([ALLOW], False),
        ([ALLOW, "SETKEYINFO n/AB"], False),
        ([ALLOW, KEY, "SETKEYINFO --clear"], False),
        ([ALLOW, KEY, "RESET"], False),
        ([ALLOW, KEY, "SETERROR Bad passphrase"], False),
        ([ALLOW, KEY, "SETREPEAT"], False),
    ],
)
def test_a_kept_passphrase_is_given_once_and_only_where_the_protocol_allows(biod, lines, is_given):
    store(biod, {"gpg/n/ABC#passphrase": "50%"}, "--policy", "open")
    write({".config/biod/pinentry": OTHER, "input": "\n".join([*lines, "GETPIN", "BYE", ""])})
    output = run(biod, "chmod +x .config/biod/pinentry; pinentry-biod < input").stdout
    assert ("S PASSWORD_FROM_CACHE\nD 50%25\nOK\n" in output, "D typed" in output) == (is_given, not is_given)
    write({"input": "\n".join([*lines, "GETPIN", "GETPIN", ""])})
    assert run(biod, "pinentry-biod < input").stdout.count("D 50%25") <= 1


@pytest.mark.usefixtures("home")
def test_a_line_that_is_too_long_gets_assuans_error_and_it_never_hands_over_to_itself(biod):
    store(biod, {"gpg/n/ABC#passphrase": "kept"}, "--policy", "open")
    write({"input": f"{ALLOW}\n{KEY}\nSETDESC {'x' * 1000}\nGETPIN\n"})
    assert finish(shell(biod, "pinentry-biod < input")).stdout.splitlines()[-1].startswith("ERR 83886343")
    run(biod, f"mkdir bin; ln -s {sandbox.BIN}/pinentry-biod bin/pinentry")
    assert "No pinentry" in run(biod, "echo GETPIN | PATH=bin bin/pinentry").stdout
