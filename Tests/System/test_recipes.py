"""The recipes of docs/keys.md, run as they are printed."""

import base64
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pexpect
import pytest
from support import sandbox
from support.daemon import finish
from support.reader import connect
from support.ssh import begin, begin_ssh, by_touch, keygen
from support.waiting import eventually

HOME = Path("/run/alice")
TOKEN = r"s3cret $(x) \n"


def recipe(after, **changes):
    """The first block of commands after these words. `changes` put a local server in place of a real one."""
    text = (sandbox.PROJECT / "docs/keys.md").read_text()
    commands = re.search(r"```sh\n(.*?)```", text[text.index(after) :], re.S)[1]
    return commands.replace(changes["real"], changes["local"]) if changes else commands


def shell(daemon, commands, agent="/nonexistent"):
    settings = [f"BIOD_RUNTIME_DIR={daemon.runtime}", f"PATH={daemon.programs}:/usr/bin:/bin"]
    return begin(daemon, "env", "-C", HOME, *settings, "setsid", "sh", "-ec", commands, agent=agent)


def succeed(process):
    result = finish(process)
    assert result.returncode == 0, result
    return result


@pytest.fixture(autouse=True)
def empty_home():
    yield
    for path in HOME.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.fixture
def other_agent(folder):
    """OpenSSH's agent, with a key that exists nowhere else. Its public half is other.pub."""
    (folder / "agent").mkdir()
    shutil.chown(folder / "agent", "alice")
    path = folder / "agent/socket"
    with subprocess.Popen(
        [*sandbox.as_user("alice"), "ssh-agent", "-Da", path], stdout=subprocess.DEVNULL
    ) as agent:
        eventually(lambda: connect(path)).close()
        sandbox.run("env", f"SSH_AUTH_SOCK={path}", "ssh-add", "-q", keygen(folder / "other"))
        (folder / "other").unlink()
        yield path
        agent.terminate()


@pytest.fixture
def server():
    """Answers as an empty git repository does, if it is given the token."""
    basic = "Basic " + base64.b64encode(f"alice:{TOKEN}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["Authorization"] in (basic, f"Bearer {TOKEN}") else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_after_the_set_up_ssh_uses_biod_for_its_hosts_and_the_other_agent_for_the_rest(biod, other_agent):
    own = f"User nobody\r\nHost *\n  IdentityAgent {other_agent}\nHost mine\n  IdentitiesOnly yes"
    succeed(shell(biod, f"mkdir .ssh; printf '{own}' > dotfile; ln -s ../dotfile .ssh/config"))
    line = succeed(
        shell(biod, recipe("## ssh and git", real="github.com", local="mine"))
    ).stdout.splitlines()[0]
    (biod.folder / "key.pub").write_text(f"{line}\n{(biod.folder / 'other.pub').read_text()}")
    written = (HOME / ".ssh/biod/config").read_text()
    succeed(shell(biod, "biodctl key rename github work; biodctl key use work mine"))
    assert (HOME / ".ssh/biod/config").read_text() == written
    assert (HOME / "dotfile").read_bytes().decode() == "Include ~/.ssh/biod/config\n" + own
    assert succeed(ssh := begin_ssh(biod, "id -un", agent=other_agent)).stdout == "bob\n"
    ssh.server.wait()
    assert "ssh_signed" not in biod.events()
    ssh = begin_ssh(biod, "id -un", "-oHostName=127.0.0.1", host="mine", agent=other_agent)
    assert by_touch(biod, ssh).stdout == "bob\n"
    ssh.server.wait()


def test_after_the_set_up_git_signs_with_biod_unless_a_repository_has_its_own_key(biod, other_agent):
    (earlier := biod.folder / "signer").write_text('#!/bin/sh\necho "$2" >> ~/calls\nexec ssh-keygen "$@"\n')
    earlier.chmod(0o755)
    identity = "git config --global user.name alice; git config --global user.email alice@example.com"
    succeed(shell(biod, f"{identity}; git config --global gpg.ssh.program {earlier}; git init"))
    succeed(
        shell(
            biod, recipe("## ssh and git") + "biodctl key use github --git\n" + recipe("To have git verify")
        )
    )
    commit = "git commit --allow-empty -S -m Signed"
    by_touch(biod, shell(biod, commit, other_agent))
    assert not (HOME / "calls").exists()
    succeed(shell(biod, f"git config user.signingkey {biod.folder}/other.pub; {commit}", other_agent))
    assert (HOME / "calls").read_text() == "sign\n"
    assert (
        succeed(shell(biod, "git log --format=%G?")).stdout == "U\nG\n"
    )  # Only biod's key is among the signers.


@pytest.mark.parametrize(
    "words", ["work", "work git@github.com", "work github.com:22", "work 'a\nProxyCommand x'", "device host"]
)
def test_a_wrong_set_up_writes_nothing(biod, words):
    biod.ctl("key", "create", "work", "--for", "ssh", by="alice")
    assert finish(shell(biod, f"biodctl key use {words}")).returncode == 1 + words.startswith("work")
    assert not (HOME / ".ssh").exists()


def test_deleting_a_key_says_what_still_points_at_it(biod):
    for name in "work", "other":
        biod.ctl("key", "create", name, "--for", "ssh", by="alice")
    assert finish(shell(biod, "biodctl key use work example.org --git")).returncode == 0
    for name, count in ("other", 0), ("work", 2):
        deleting = shell(biod, f"echo 'correct horse' | biodctl key delete {name} --with password")
        assert finish(deleting).stdout.count("is still set") == count


def test_gits_credential_helper(biod, server):
    biod.ctl("secret", "set", "git/token", by="alice", input=TOKEN)
    succeed(shell(biod, recipe("### git's credential helper", real="https://github.com", local=server)))
    fetching = f"git ls-remote {server}/repository"
    by_touch(biod, shell(biod, fetching))
    refused = shell(biod, fetching)
    for _ in range(3):
        biod.reader.touch("stranger")
    assert finish(refused).returncode != 0 and "invalid_password" not in biod.events()
    terminal = biod.on_terminal(f"HOME={HOME} {fetching}; echo status $?")
    terminal.expect_exact("Finger or password: ")
    terminal.sendline("correct horse")
    terminal.expect(pexpect.EOF)
    assert "status 0" in terminal.before


def test_a_secret_in_a_script(biod, server):
    biod.ctl("secret", "set", "api/token", by="alice", input=TOKEN)
    by_touch(
        biod, shell(biod, recipe("### A secret in a script", real="https://api.example.org", local=server))
    )


def test_a_password_managers_master_key(biod):
    biod.ctl("secret", "set", "keepassxc", by="alice", input="master key")
    making = "printf 'master key\nmaster key\n' | keepassxc-cli db-create -pt 100 Passwords.kdbx"
    succeed(
        shell(biod, f"{making}; printf 'master key\nhunter2\n' | keepassxc-cli add -p Passwords.kdbx mail")
    )
    assert by_touch(biod, shell(biod, recipe("### A password manager"))).stdout == "hunter2\n"
