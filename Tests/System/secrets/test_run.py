"""biodctl run, secret import, and secrets' reuse windows."""

import json
import signal

import pexpect
import pytest
from support.daemon import finish
from support.home import HOME, approve, recipe, run, secret_names, shell, store, waiting_request, write
from support.ssh import begin, must_ask

pytestmark = pytest.mark.usefixtures("home")
SHOW = "python3 -c 'import json, os; print(json.dumps(dict(os.environ)))'"
ENV = (
    "\ufeff# The shop\r\n\r\nexport API_KEY = abc#1 # rotated in May\r\nEMPTY=\r\n"
    'QUOTED=\'a "b" $HOME `id`\'\r\nPEM="one\\ntwo\r\nthree"\r\nTWICE=x\r\nTWICE=x'
)
MEANT = {
    "API_KEY": "abc#1",
    "EMPTY": "",
    "QUOTED": 'a "b" $HOME `id`',
    "PEM": "one\ntwo\nthree",
    "TWICE": "x",
}


def test_an_env_file_moves_in_and_gives_the_same_values_for_one_touch(biod):
    write({"shop/.env": ENV})
    assert (
        json.loads(run(biod, f"biodctl run --env-file shop/.env -- {SHOW}").stdout).items() >= MEANT.items()
    )
    commands = recipe("## Environment variables", "secrets", "npm start", SHOW)
    request, result = approve(biod, shell(biod, "cd shop; " + commands))
    assert json.loads(result.stdout).items() >= MEANT.items()
    assert request["action"] == "run python3 with 4 secrets"
    assert request["item"]["name"] == "shop/API_KEY, shop/QUOTED, shop/PEM, shop/TWICE"
    assert request["item"]["name"] in result.stderr
    assert (HOME / "shop/.env").read_bytes().decode() == (
        "\ufeff# The shop\r\n\r\nexport API_KEY = biod:shop/API_KEY # rotated in May\r\nEMPTY=\r\n"
        "QUOTED=biod:shop/QUOTED\r\nPEM=biod:shop/PEM\r\nTWICE=biod:shop/TWICE\r\nTWICE=biod:shop/TWICE"
    )
    [entry] = biod.json("audit", "--type", "secret_released")
    assert request["item"]["name"] in entry["detail"] and "command python3" in entry["detail"]
    assert "abc#1" not in biod.ctl("audit").stdout + biod.log.read_text() + result.stderr


def test_a_file_that_has_moved_in_gets_a_window_and_moves_out_for_one_touch_each(biod):
    write({"shop/.env": ENV + """\nODD="it's\\r $x" """})
    run(biod, "cd shop; biodctl secret import .env > new; mv new .env")
    assert (
        "with the policy owner"
        in finish(shell(biod, "biodctl secret import shop/.env --policy finger")).stderr
    )
    approve(biod, shell(biod, "biodctl secret import shop/.env --reuse 60"))
    assert {secret["reuse"] for secret in biod.json("secret", "list", by="alice")} == {60}
    approve(biod, shell(biod, "cd shop; " + recipe("To go back, put", "secrets")))
    biod.stop()
    values = json.loads(run(biod, f"biodctl run --env-file shop/.env -- {SHOW}").stdout)
    assert values.items() >= (MEANT | {"ODD": "it's\r $x"}).items()
    assert (HOME / "shop/.env").stat().st_mode & 0o777 == 0o600


def test_importing_again_is_harmless_and_another_value_under_the_same_name_is_never_lost(biod):
    write({"my shop/.env": "A=1\nB=2\n", "other/my shop/.env": "A=3\nC=4\n", "my shop/.env.test": "A=5\n"})
    first = run(biod, "biodctl secret import 'my shop/.env'").stdout
    assert first == "A='biod:my shop/A'\nB='biod:my shop/B'\n"
    assert approve(biod, shell(biod, "biodctl secret import 'my shop/.env'"))[1].stdout == first
    clash = shell(biod, "biodctl secret import 'other/my shop/.env'")
    biod.reader.touch("one")
    result = finish(clash)
    assert (result.returncode, result.stdout) == (1, "") and "other values: my shop/A." in result.stderr
    run(biod, "biodctl secret import 'my shop/.env.test' --policy open --reuse 60")
    assert secret_names(biod) == ["my shop/.env.test/A", "my shop/A", "my shop/B"]


@pytest.mark.parametrize(
    "text, command, status, cause",
    [
        ("A=biod:good\nB=biod:missing", "touch", 1, "no secret called missing"),
        ("A=biod:good\nB=biod:binary", "touch", 1, "binary holds a NUL"),
        ("A=biod:good\nB=biod:large", "touch", 1, "large is over 127 KiB"),
        ("A=biod:good\nhunter2\n", "touch", 2, ".env:2: Write a variable as"),
        ("A=biod:good\n\nB='hunter2\n", "touch", 2, ".env:3: The quote is never closed"),
        ("A='1\n2'\nB=hunter2\0", "touch", 2, ".env:3: It holds a NUL"),
        ("A=biod:good", "no-such-command", 127, "no command no-such-command"),
        ("A=biod:good", "./.env", 126, "no command ./.env"),
    ],
)
def test_what_is_wrong_is_named_before_any_touch_and_nothing_runs(biod, text, command, status, cause):
    store(biod, {"good": "x", "binary": "a\0b"})
    run(biod, "head -c 140000 /dev/zero | tr '\\0' x | biodctl secret set large")
    write({".env": text})
    result = finish(shell(biod, f"biodctl run --env-file .env -- {command} ran"))
    assert result.returncode == status and cause in result.stderr and "hunter2" not in result.stderr
    assert not (HOME / "ran").exists() and not {"secret_released", "request_abandoned"} & set(biod.events())


def test_the_command_takes_biodctls_place_with_its_input_words_signals_and_files(biod):
    store(biod, {"token": "é\n"}, "--policy", "open")
    for look in "grep -E '^(Umask|SigBlk|SigIgn)' /proc/self/status", "ls /proc/self/fd":
        assert run(biod, f"biodctl run --secret A=token -- {look}").stdout == run(biod, look).stdout
    words = "printf %s \"$(printf '\\377')\" --json"
    assert run(biod, f"biodctl run --secret A=token {words} | od -An -tx1").stdout.split()[:2] == ["ff", "2d"]
    assert (
        run(biod, "echo in | biodctl run --secret A=token -- sh -c 'cat; printenv A'").stdout == "in\né\n\n"
    )
    assert finish(shell(biod, "biodctl run --secret A=token -- sh -c 'exit 42'")).returncode == 42
    process = biod.begin("run", "--secret", "A=token", "--", "sh", "-c", "echo $$; kill -HUP $$", by="alice")
    result = finish(process)
    assert (result.returncode, int(result.stdout)) == (-signal.SIGHUP, process.pid)


def test_later_settings_win_and_a_secret_that_loses_is_not_read(biod):
    store(biod, {"one": "1"}, "--policy", "open")
    write({"a": "A=biod:missing\nB=a\nC=a\n", "b": "B=b\nC=b\n"})
    options = "--secret C=one --secret A=one --env-file a --env-file b"
    assert run(biod, f"biodctl run {options} -- printenv A B C").stdout == "1\nb\n1\n"


def test_a_refused_request_runs_nothing_and_the_strictest_policy_counts(biod):
    store(biod, {"plain": "1"})
    store(biod, {"strict": "2"}, "--policy", "finger")
    command = "biodctl run --secret A=plain --secret B=strict"
    must_ask(biod, shell(biod, f"{command} -- touch ran"))
    assert (
        "only by a finger"
        in finish(shell(biod, f"echo correct horse | {command} --with password -- touch ran")).stderr
    )
    assert not (HOME / "ran").exists()
    typed = "printf 'correct horse\\nrest' | biodctl run --with password --secret A=plain -- cat"
    assert run(biod, typed).stdout == "rest"


def test_at_a_terminal_the_prompt_names_command_and_secret_and_takes_the_password(biod):
    terminal = biod.on_terminal(recipe("For one token", "secrets", "gh pr list", "printenv GH_TOKEN"))
    terminal.expect_exact("Secret: ")
    terminal.sendline("ghp_1")
    terminal.expect_exact("[run printenv with the secret github/token] Finger or password: ")
    terminal.sendline("correct horse")
    terminal.expect(pexpect.EOF)
    assert terminal.before.strip() == "ghp_1"


def test_botocore_finds_its_keys(biod):
    store(biod, {"aws/id": "AKIA1", "aws/key": "k/1+"})
    program = (
        "import botocore.session as s; c = s.Session().get_credentials(); print(c.access_key, c.secret_key)"
    )
    secrets = "--secret AWS_ACCESS_KEY_ID=aws/id --secret AWS_SECRET_ACCESS_KEY=aws/key"
    assert (
        approve(biod, shell(biod, f"biodctl run {secrets} -- python3 -c '{program}'"))[1].stdout
        == "AKIA1 k/1+\n"
    )


def test_a_window_serves_its_own_session_until_lock(biod):
    store(biod, {"shop/API_KEY": "1"})
    reuse, lock = recipe("## Touching less often", "secrets").splitlines()
    approve(biod, shell(biod, reuse))

    def start(**options):
        words = ["env", f"BIOD_RUNTIME_DIR={biod.runtime}", biod.programs / "biodctl", "run"]
        return begin(biod, *words, "--secret", "A=shop/API_KEY", "printenv", "A", **options)

    assert approve(biod, start())[0]["reuse"] == 3600
    assert finish(start()).stdout == "1\n"
    must_ask(biod, start(new_login=True))
    biod.ctl("lock", by="bob")
    assert finish(start()).stdout == "1\n"
    run(biod, lock)
    must_ask(biod, start())


def test_an_open_window_leaves_what_was_typed_ahead_for_the_command(biod):
    store(biod, {"token": "1"}, "--reuse", "60")
    command = "biodctl run --secret A=token -- head -n"
    terminal = biod.on_terminal(f"{command} 0; echo ready; read _; {command} 1 | tr a-z A-Z")
    waiting_request(biod)
    biod.reader.touch("one")
    terminal.expect_exact("ready")
    terminal.send("go\nahead\n")
    terminal.expect_exact("AHEAD")
