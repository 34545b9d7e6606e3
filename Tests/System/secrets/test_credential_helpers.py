"""git-credential-biod and docker-credential-biod, with real git and docker and a server on loopback."""

import json
import shutil
import termios
from shlex import quote

import pexpect
import pytest
from support import sandbox
from support.daemon import finish
from support.guarded_server import guarded_server
from support.home import (
    HOME,
    approve,
    recipe,
    run,
    secret_names,
    shell,
    store,
    succeed,
    touch_for,
    waiting_request,
    write,
)
from support.ssh import must_ask
from support.waiting import eventually

pytestmark = pytest.mark.usefixtures("home")
TOKEN = r"s3cret $(x) \n é"


@pytest.fixture
def passwords():
    return {"alice": TOKEN}


@pytest.fixture
def server(passwords):
    with guarded_server(passwords) as served:
        yield served


@pytest.fixture
def fetching(biod, server):
    """A command that needs alice's token, which she has typed once."""
    run(biod, recipe("## git", "secrets"))
    command = f"HOME={HOME} git ls-remote {server.url}/repository"
    type_token(biod, command, TOKEN)
    return command


def type_token(daemon, command, token):
    terminal = daemon.on_terminal(f"{command}; echo status $?")
    for prompt, answer in ("Username", "alice"), ("Password", token):
        terminal.expect(prompt + " for .*: ")
        terminal.sendline(answer)
    terminal.expect_exact("status 0")


def test_git_takes_one_touch_although_it_stores_the_token_back(biod, server, fetching):
    assert secret_names(biod) == [f"git/{server.url}#alice"]
    request, _ = approve(biod, shell(biod, fetching))
    assert (request["program"], request["action"]) == ("git", f"read the secret git/{server.url}#alice")
    assert biod.events().count("secret_stored") == 1
    must_ask(biod, shell(biod, fetching))
    assert TOKEN not in biod.ctl("audit").stdout + biod.log.read_text()


def test_a_token_that_the_server_refuses_is_erased_and_the_next_is_kept(biod, passwords, fetching):
    passwords["alice"] = "new"
    process = shell(biod, fetching)
    touch_for(biod, "read", "delete")
    assert finish(process).returncode != 0 and secret_names(biod) == []
    type_token(biod, fetching, "new")
    approve(biod, shell(biod, fetching))


def test_at_gits_terminal_the_password_does_unless_another_program_has_the_terminal(biod, fetching):
    terminal = biod.on_terminal(f"{fetching}; echo status $?")
    terminal.expect_exact("#alice] Finger or password: ")
    terminal.sendline("correct horse")
    terminal.expect_exact("status 0")
    terminal = biod.on_terminal(f"stty raw -echo; {fetching} 2>/dev/null; echo status $?")
    assert not waiting_request(biod)["ownPrompt"]
    biod.reader.touch("one")
    terminal.expect(pexpect.EOF)
    assert terminal.before == "status 0\n"


def test_fetches_side_by_side_share_one_touch_and_leave_the_terminal_as_it_was(biod, server, fetching):
    approve(biod, shell(biod, f"biodctl secret reuse git/{server.url}#alice 60"))
    terminal = biod.on_terminal(
        f"for n in 1 2 3 4; do {fetching} && echo fetched & done; wait; echo over; read _"
    )
    eventually(lambda: len(biod.requests()) == 4, "four requests")
    biod.ctl("approve", str(biod.requests()[0]["id"]), by="alice", touches=["one"])
    terminal.expect_exact("over")
    assert terminal.before.count("fetched") == 4
    assert termios.tcgetattr(terminal.child_fd)[3] & termios.ECHO


def test_without_the_daemon_git_asks_as_it_did_before(biod, fetching):
    biod.stop()
    type_token(biod, fetching, TOKEN)


def helper(daemon, words, text):
    return shell(daemon, f"printf %s {quote(text)} | {words}")


def test_a_credential_goes_only_to_its_own_protocol_host_path_and_user(biod):
    def get(**fields):
        text = "".join(f"{key}={value}\r\n" for key, value in fields.items())
        return succeed(helper(biod, "git-credential-biod get", text)).stdout

    secrets = {
        "git/https://a.example#al%23ice": "1\n",
        "git/https://a.example/x#bob": "2\npassword_expiry_utc=9\nquit=1",
    }
    store(biod, secrets, "--policy", "open")
    assert get(protocol="HTTPS", host="A.example") == "username=al#ice\npassword=1\n"
    assert (
        get(protocol="https", host="a.example", path="x")
        == "username=bob\npassword=2\npassword_expiry_utc=9\n"
    )
    for other in (
        {"protocol": "http"},
        {"host": "a.example:444"},
        {"host": "a.exampl"},
        {"host": "a.example/x"},
        {"host": "a.example#al"},
        {"host": ""},
        {"username": "al"},
        {"path": "y" * 200},
    ):
        assert get(**{"protocol": "https", "host": "a.example"} | other) == ""
    erase = "protocol=https\nhost=a.example\npassword="
    succeed(helper(biod, "git-credential-biod erase", erase + "another"))
    assert len(secret_names(biod)) == 2
    succeed(helper(biod, "git-credential-biod erase", erase + "1"))
    assert len(secret_names(biod)) == 1
    wrong = finish(
        helper(biod, "git-credential-biod get", "protocol=https\nhost=a.example\npath=x\nhunter2\n")
    )
    assert (wrong.returncode, wrong.stdout) == (1, "") and "hunter2" not in wrong.stderr


def test_docker_logs_in_takes_a_touch_to_use_the_password_and_logs_out(biod, server):
    (sandbox.BIN / "peers").mkdir(exist_ok=True)
    docker = shutil.copy(sandbox.UNPACKED / "usr/bin/docker", sandbox.BIN / "peers")
    docker += " -H unix:///run/no-engine"
    write({".docker/config.json": '{"credsStore": "biod"}'})
    succeed(helper(biod, f"{docker} login -u alice --password-stdin {server.host}", TOKEN))
    assert secret_names(biod) == [f"docker/{server.host}#alice"]
    assert json.loads((HOME / ".docker/config.json").read_text())["auths"] == {server.host: {}}
    assert json.loads(run(biod, "docker-credential-biod list").stdout) == {server.host: "alice"}
    server.admitted.clear()
    # This command asks the helper four times.
    approve(biod, shell(biod, f"biodctl secret reuse docker/{server.host}#alice 60"))
    # The server has no manifest, but says who asked for one.
    request, _ = approve(
        biod, shell(biod, f"{docker} manifest inspect --insecure {server.host}/image || true")
    )
    assert request["program"] == "docker" and set(server.admitted) == {"alice"}
    approve(biod, shell(biod, f"{docker} logout {server.host}"))
    assert secret_names(biod) == []


@pytest.mark.parametrize(
    "action, text, answer",
    [
        ("get", "https://nowhere.example\n", "credentials not found in native keychain"),
        ("erase", "nowhere.example", "credentials not found in native keychain"),
        ("get", " \n", "no credentials server URL"),
        ("store", '{"Username": "a", "Secret": "hunter2"}', "no credentials server URL"),
        ("store", '{"ServerURL": "a", "Secret": "hunter2"}', "no credentials username"),
        ("store", '{"ServerURL": "a", "Secret": "hunter2', "docker-credential-biod: The input must be JSON"),
        ("other", "", "docker-credential-biod: docker runs this with"),
    ],
)
def test_dockers_errors_are_its_own(biod, action, text, answer):
    result = finish(helper(biod, f"docker-credential-biod {action}", text))
    assert result.returncode == 1 and result.stdout.startswith(answer)
    assert "hunter2" not in result.stdout + result.stderr and secret_names(biod) == []


def test_another_user_at_a_registry_replaces_the_first_for_a_touch(biod):
    def storing(user):
        text = json.dumps(
            {"ServerURL": "https://index.docker.io/v1/", "Username": user, "Secret": user.upper()}
        )
        return helper(biod, "docker-credential-biod store", text)

    succeed(storing("first"))
    assert finish(storing("x" * 200)).returncode == 1
    must_ask(biod, storing("<token>"))
    assert secret_names(biod)[-1].endswith("#first")
    approve(biod, storing("<token>"))
    _, result = approve(biod, helper(biod, "docker-credential-biod get", "https://index.docker.io/v1/\n"))
    assert json.loads(result.stdout)["Secret"] == "<TOKEN>" and len(secret_names(biod)) == 1


@pytest.mark.parametrize("name", ["age-plugin", "docker-credential", "git-credential", "pinentry"])
def test_each_helper_says_how_to_undo_its_set_up(fresh, name):
    assert "To undo that:" in run(fresh, f"{name}-biod --help").stdout
