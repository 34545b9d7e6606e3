"""The recipes of docs/keys.md, run as they are printed."""

import pytest
from support.guarded_server import guarded_server
from support.home import HOME, recipe, shell, succeed
from support.ssh import begin_ssh, by_touch

pytestmark = pytest.mark.usefixtures("home")
TOKEN = r"s3cret $(x) \n"


@pytest.fixture
def server():
    with guarded_server({"alice": TOKEN}) as served:
        yield served.url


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
    succeed(shell(biod, recipe("## ssh and git") + "biodctl key use github --git --verify"))
    commit = "git commit --allow-empty -S -m Signed"
    by_touch(biod, shell(biod, commit, other_agent))
    assert not (HOME / "calls").exists()
    succeed(shell(biod, f"git config user.signingkey {biod.folder}/other.pub; {commit}", other_agent))
    assert (HOME / "calls").read_text() == "sign\n"
    assert (
        succeed(shell(biod, "git log --format=%G?")).stdout == "U\nG\n"
    )  # Only biod's key is among the signers.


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
