"""Someone who had ssh and git set up tries a key of biod's, and then purges the package."""

import re
import shlex

import pytest
from cases import Cases
from daemon import PASSWORD
from desktops import Console
from machine import eventually

OWN_SETUP = """
mkdir -m 700 .ssh
ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519
echo "command=\\"echo own key\\" $(cat .ssh/id_ed25519.pub)" >.ssh/authorized_keys
printf 'Host localhost\\n StrictHostKeyChecking accept-new\\n BatchMode yes\\n LogLevel ERROR\\n' >.ssh/config
gpg -q --batch --passphrase '' --quick-generate-key 'Alice <alice@example.com>' ed25519
git config --global user.name Alice
git config --global user.email alice@example.com
git config --global user.signingkey alice@example.com
git config --global commit.gpgsign true
git init -q project
"""
COMMIT = "git -C project commit -q --allow-empty -m Signed"


class TestSshAndGit(Cases):
    desktop = Console

    @pytest.fixture(autouse=True)
    def own_setup(self, on_desktop):
        clearing = "cd /home/alice && rm -rf .ssh .gnupg .gitconfig project"
        self.machine.sh(f"{clearing}; systemctl start ssh")
        self.as_alice(OWN_SETUP)
        yield
        self.as_alice("gpgconf --kill all")
        self.machine.sh(f"{clearing}; systemctl stop ssh")
        self.machine.sh("DEBIAN_FRONTEND=noninteractive dpkg -i --skip-same-version /srv/biod*.deb")
        self.daemon.start()
        self.daemon.call("DeleteKey", key="tried", proof={"password": PASSWORD})

    def as_alice(self, commands, check=True):
        return self.machine.sh(f"cd /home/alice && runuser -u alice -- sh -ec {shlex.quote(commands)}", check)

    def with_a_touch(self, command):
        self.screen.launch(f"sh -c {shlex.quote(f'cd; {command} >/tmp/output')}")
        self.daemon.touch()
        eventually(lambda: self.screen.status() is not None, f"{command} to end")
        assert self.screen.status() == 0
        eventually(lambda: not self.daemon.is_listening(), "the reader to be let go")
        return self.machine.read("/tmp/output").strip()

    def last_signature(self):
        return re.findall(r"BEGIN (\w+) SIGNATURE", self.as_alice("git -C project cat-file commit HEAD"))

    def test_after_key_use_and_a_purge_they_work_as_before(self):
        settings, hosts = self.as_alice("cat .gitconfig"), self.as_alice("ssh -GT localhost")
        assert self.as_alice("ssh localhost true") == "own key"
        key = self.as_alice("biodctl key create tried --for ssh")
        self.as_alice(f"""echo 'command="echo tried key" {key}' >>.ssh/authorized_keys""")
        self.as_alice("biodctl key use tried localhost --git --yes")
        assert self.with_a_touch("ssh localhost true") == "tried key"
        self.with_a_touch(COMMIT)
        assert self.last_signature() == ["SSH"]

        self.machine.sh("DEBIAN_FRONTEND=noninteractive dpkg --purge biod-desktop biod")
        assert self.as_alice("ssh -GT localhost") == hosts
        assert self.as_alice("ssh localhost true") == "own key"
        [remedy] = re.findall("^ +(sh .*)", self.as_alice(COMMIT, check=False), re.M)
        self.as_alice(f"{remedy}; {COMMIT}; git -C project verify-commit HEAD")
        assert (self.last_signature(), self.as_alice("cat .gitconfig")) == (["PGP"], settings)
