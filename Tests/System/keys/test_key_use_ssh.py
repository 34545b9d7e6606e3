"""key use and key unuse for hosts, with real ssh and sshd, beside the settings that a user has already."""

import random
import re
from fnmatch import fnmatch

import pytest
from support.daemon import finish
from support.home import DELETE, HOME, dotfiles, make_keys, refusal, run, shell, succeed, uses, write
from support.ssh import begin_ssh, by_touch, certify, keygen

pytestmark = pytest.mark.usefixtures("home")
INCLUDE = "Include ~/.ssh/biod/config\n"


class Server:
    """An sshd that knows several keys, each for an account of its own, as a git host does."""

    def __init__(self, daemon, other_agent):
        self.daemon, self.agent = daemon, other_agent
        self.knows({"other": (daemon.folder / "other.pub").read_text().strip()})

    def knows(self, keys):
        with (self.daemon.folder / "key.pub").open("a") as file:
            file.writelines(f'command="echo {name}" {line}\n' for name, line in keys.items())

    def account(self, host, touch=True, **options):
        """Whose account ssh reaches. It must have nothing to complain of."""
        words = ["-oHostName=127.0.0.1", "-oLogLevel=ERROR"]
        ssh = begin_ssh(self.daemon, "echo certified", *words, host=host, agent=self.agent, **options)
        result = by_touch(self.daemon, ssh) if touch else succeed(ssh)
        ssh.server.wait()
        assert result.stderr == ""
        return result.stdout.strip()


@pytest.fixture
def server(biod, other_agent):
    return Server(biod, other_agent)


def offered(daemon, host):
    """The names of biod's keys that ssh is set to offer."""
    settings = run(daemon, f"ssh -G {host}").stdout
    files = re.findall(r"^identityfile (.*/biod/.*)", settings, re.M)
    assert not files or "identitiesonly yes" in settings
    return [(HOME / file).read_text().split()[2] for file in files]


def hosts(daemon):
    return {name: places["hosts"] for name, places in uses(daemon).items()}


def test_a_host_gets_only_its_own_key_among_many(biod, server):
    keys = make_keys(biod, *(f"a{number}" for number in range(8)), "home", "work")
    server.knows({name: keys[name] for name in ("home", "work")})
    run(biod, "biodctl key use work Git.Test")
    assert server.account("git.test") == "work"
    assert server.account("elsewhere.test", touch=False) == "other"


def test_the_key_last_named_for_a_host_wins_until_it_is_unused(biod, server):
    server.knows(make_keys(biod, "home", "work"))
    run(biod, "biodctl key use home '*.test' '!old.test' one; biodctl key use work git.test, one")
    assert server.account("git.test") == "work"
    names = "git.test", "one", "www.test", "old.test"
    assert [offered(biod, host) for host in names] == [["work"], ["work"], ["home"], []]
    assert hosts(biod) == {"home": ["*.test", "!old.test"], "work": ["git.test", "one"]}
    assert "ssh to git.test one\n" in run(biod, "biodctl key list").stdout
    run(biod, "biodctl key use home 'g*'; biodctl key use home '*.test' '!www.test'")
    assert [offered(biod, host) for host in names] == [["home"], ["work"], [], ["home"]]
    run(biod, "biodctl key unuse work")
    assert server.account("one") == "home"
    run(biod, "biodctl key unuse home")
    assert not any((HOME / ".ssh").iterdir())
    assert "was not in use" in run(biod, "biodctl key unuse home").stdout
    assert "nobody" in refusal(biod, "biodctl key unuse nobody")


@pytest.mark.parametrize("exception", ["x.test", "x*.test", "?.test"])
def test_a_pattern_takes_effect_whatever_its_exception(biod, exception):
    make_keys(biod, "work")
    run(biod, f"biodctl key use work '*.test' '!{exception}'")
    assert (offered(biod, "git.test"), offered(biod, "x.test")) == (["work"], [])


def test_root_with_a_users_home_folder_leaves_her_files_alone(biod):
    write({".ssh/config": "Host far\n"})
    make_keys(biod, "work")
    biod.ctl("key", "create", "work", "--for", "ssh", "--user", "root")
    run(biod, "biodctl key use work git.test")
    before = dotfiles()
    for words in "unuse work", "use work more.test":
        result = finish(shell(biod, f"HOME={HOME} biodctl key {words}", by="root"))
        assert (result.returncode, dotfiles()) == (2, before) and "as that user" in result.stderr


def test_after_any_uses_and_unuses_a_host_has_the_key_last_named_for_it_and_no_other(biod):
    names, dice, named = list(make_keys(biod, "a", "b", "c")), random.Random(27), []
    for _ in range(20):
        name, patterns = (
            dice.choice(names),
            dice.sample(["x.one", "y.one", "x.two", "*.one", "x.*", "?.t*"], 2),
        )
        if dice.random() < 0.3:
            run(biod, f"biodctl key unuse {name}")
            named = [pair for pair in named if pair[0] != name]
        else:
            run(biod, f"biodctl key use {name} '{patterns[0]}' '{patterns[1]}'")
            named = [(name, pattern) for pattern in patterns] + named
        for host in "x.one", "y.one", "x.two", "y.two":
            assert offered(biod, host) == [name for name, pattern in named if fnmatch(host, pattern)][:1]


def test_aliases_are_reported_and_keep_their_keys(biod):
    aliases = 'Host gh-old # Mine\n  HostName = "GitHub.test"\nHost far\n  HostName far.test\n'
    # With Match final, ssh reads the files again under the HostName.
    write({".ssh/config": "Include conf.d/*\nMatch final all\n", ".ssh/conf.d/git hosts": aliases})
    make_keys(biod, "work")
    assert run(biod, "biodctl key use work github.test").stderr.endswith(": gh-old\n")
    assert (offered(biod, "github.test"), offered(biod, "gh-old")) == (["work"], [])
    assert run(biod, "biodctl key use work gh-old").stderr == ""


def test_each_certificate_is_used_under_identities_only_whenever_and_by_whomever_it_was_set(biod, server):
    write({".ssh/config": "IdentitiesOnly yes\n"})
    (public := biod.folder / "work.pub").write_text(make_keys(biod, "home", "work")["work"])
    run(biod, f"biodctl key set work --certificate {certify(biod, public)}; biodctl key use work git.test")
    assert server.account("git.test", trusting=biod.folder / "authority.pub") == "certified"
    for name in "second", "authority":
        biod.ctl(
            "key", "set", "work", "--certificate", certify(biod, public, authority=name), "--user", "alice"
        )
        assert server.account("git.test", trusting=biod.folder / f"{name}.pub") == "certified"
    assert server.account("git.test", trusting=biod.folder / "second.pub") == "certified"
    run(biod, "biodctl key set work --no-certificate")
    assert offered(biod, "git.test") == ["work"]
    run(biod, "biodctl key unuse work")
    assert not (HOME / ".ssh/biod").exists()


@pytest.mark.parametrize("undoing", ["biodctl key unuse job", f"{DELETE} job"])
def test_undoing_leaves_a_linked_config_as_it_was(biod, server, undoing):
    write({"dotfiles/ssh": "# caf\u00e9\r\nHost *\n  ServerAliveInterval 60"})
    run(biod, "mkdir .ssh; ln -s ../dotfiles/ssh .ssh/config")
    server.knows(make_keys(biod, "work"))
    before = dotfiles()
    run(biod, "biodctl key use work git.test; biodctl key rename work job")
    assert (server.account("git.test"), hosts(biod)) == ("work", {"job": ["git.test"]})
    run(biod, undoing)
    assert (server.account("git.test", touch=False), dotfiles()) == ("other", before)


@pytest.mark.parametrize("loss", ["stopped", "killed", "deleted by root"])
def test_without_biod_or_the_key_ssh_acts_as_before(biod, server, loss):
    server.knows(make_keys(biod, "home", "work"))
    before = run(biod, "ssh -GT git.test").stdout
    run(biod, "biodctl key use work git.test; biodctl key rename work job")
    if loss == "deleted by root":
        biod.ctl("key", "delete", "job", "--user", "alice", touches=["one"])
    else:
        biod.stop() if loss == "stopped" else biod.kill()
    assert (server.account("git.test", touch=False), run(biod, "ssh -GT git.test").stdout) == (
        "other",
        before,
    )
    run(biod, "biodctl key unuse job")
    assert dotfiles() == {}


@pytest.mark.parametrize("locking", ["chmod 444 store/config", "chmod 555 store"])
def test_a_read_only_config_is_left_to_the_user(biod, server, locking):
    server.knows(make_keys(biod, "work"))
    write({"store/config": "Include extra\nHost far\n" + INCLUDE})  # There it is for one host alone.
    run(biod, f"mkdir .ssh; ln -s ../store/config .ssh/config; {locking}")
    assert refusal(biod, "biodctl key use work git.test").endswith(INCLUDE)
    write({".ssh/extra": "# Mine\ninclude biod/config\n"})
    before = dotfiles()
    run(biod, "biodctl key use work git.test")
    assert server.account("git.test") == "work"
    run(biod, "biodctl key unuse work")
    assert dotfiles() == before


def test_an_include_line_of_the_users_own_stays_where_it_is(biod):
    write({".ssh/config": (own := "# Mine\n" + INCLUDE)})
    make_keys(biod, "work")
    for command in "use work git.test", "use work more.test", "unuse work":
        run(biod, f"biodctl key {command}")
        assert (HOME / ".ssh/config").read_text() == own


def test_the_file_of_an_imported_key_cannot_lead_to_the_wrong_account(biod, server):
    write({".ssh/config": "Host *\n  IdentityFile ~/.ssh/old\n"})
    server.knows({"home": run(biod, f"biodctl key import home {keygen(HOME / '.ssh/old')}").stdout.strip()})
    server.knows(make_keys(biod, "work"))
    assert "Add !git.test" in refusal(biod, "biodctl key use work git.test")
    write({".ssh/config": "Host * !git.test\n  IdentityFile ~/.ssh/old\n"})
    run(biod, "biodctl key use work git.test; biodctl key use home other.test")
    assert server.account("git.test") == "work"


def test_a_key_that_is_imported_again_keeps_its_hosts_when_its_invalidated_copy_goes(biod, server):
    file = keygen(biod.folder / "file")
    server.knows({"work": run(biod, f"biodctl key import old {file} --policy finger").stdout.strip()})
    run(biod, "biodctl key use old git.test")
    biod.ctl("enroll", "left-thumb", "--yes", "--user", "alice", touches=["two"] * 9)
    assert server.account("git.test", touch=False) == "other"
    assert "invalidated" in refusal(biod, "biodctl key use old more.test")
    run(biod, f"biodctl key import new {file}; {DELETE} old")
    assert server.account("git.test") == "work"


def test_a_set_up_of_an_earlier_release_works_on_and_can_be_undone(biod, server):
    server.knows(keys := make_keys(biod, "home", "work"))
    blocks = ""
    for name, pattern in ("work", "git.test"), ("home", "*.test !old.test"):
        file = f".ssh/biod/{biod.json('key', 'show', name, by='alice')['kid']}.pub"
        write({file: keys[name] + "\n"})
        blocks += f"Host {pattern}\n  IdentityAgent {biod.runtime}/ssh-agent.sock\n  IdentityFile ~/{file}\n"
    write({".ssh/biod/config": blocks, ".ssh/config": INCLUDE + "Host far\n"})
    assert hosts(biod) == {"home": ["*.test", "!old.test"], "work": ["git.test"]}
    run(biod, "biodctl key use home more")
    assert (server.account("git.test"), server.account("www.test")) == ("work", "home")
    run(biod, f"biodctl key unuse home; {DELETE} work")
    assert [path.read_text() for path in (HOME / ".ssh").iterdir()] == ["Host far\n"]


def test_a_line_that_the_user_has_added_to_a_rule_outlasts_the_rule(biod):
    make_keys(biod, "work")
    run(biod, "biodctl key use work git.test; echo '  User git' >> .ssh/biod/config")
    for command in "use work git.test more.test", "unuse work":
        run(biod, f"biodctl key {command}")
        assert ["user git\n" in run(biod, f"ssh -G {host}").stdout for host in ("git.test", "more.test")] == [
            1,
            0,
        ]


def test_set_ups_at_the_same_time_all_count(biod):
    names = list(make_keys(biod, "a", "b", "c", "d"))
    for process in [shell(biod, f"biodctl key use {name} {name}.test") for name in names]:
        succeed(process)
    assert hosts(biod) == {name: [f"{name}.test"] for name in names}
    assert (HOME / ".ssh/config").read_text() == INCLUDE


def test_a_home_folder_with_a_space_that_is_not_the_accounts(biod):
    make_keys(biod, "work")
    result = run(biod, "mkdir 'a b'; HOME=\"$HOME/a b\" biodctl key use work git.test")
    assert f"-F '{HOME}/a b/.ssh/config'" in result.stderr
    assert "identitiesonly yes" in run(biod, "HOME=\"$HOME/a b\" ssh -G -F 'a b/.ssh/config' git.test").stdout


def test_a_wrong_set_up_changes_nothing(biod):
    make_keys(biod, "work")
    for words in "", "git@git.test", "git.test:22", "'a\nProxyCommand x'", "'!a'", "a!b", "''", "-- -oFoo":
        refusal(biod, f"biodctl key use work {words}", status=2)
    for words in "a '!a'", "'*.test' '!*'", "'a\u0d4e\"b'", "'a\u0d4e\nb'", "a\u0d4e":
        refusal(biod, f"biodctl key use work {words}", status=2)
    assert not (HOME / ".ssh").exists()
    write({".ssh/config": "NoSuchSetting yes\n"})
    assert "line 1" in refusal(biod, "biodctl key use work git.test")


@pytest.mark.parametrize("name, free", [("device", "device-ssh"), ("work", "work-ssh2"), ("'my key'", "ssh")])
def test_the_refusal_of_a_key_of_the_wrong_kind_gives_a_command_that_works(biod, name, free):
    run(biod, "for name in work work-ssh 'my key'; do biodctl key create \"$name\"; done")
    command = re.search("biodctl key create .*", refusal(biod, f"biodctl key use {name} git.test"))[0]
    run(biod, f"{command}; biodctl key use {free} git.test")
