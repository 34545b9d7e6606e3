"""key use and key unuse for git, with real git and gpg, for someone who signs commits already."""

import re
import shlex

import pexpect
import pytest
from support.daemon import finish
from support.home import DELETE, HOME, dotfiles, make_keys, refusal, run, shell, uses, write
from support.ssh import by_touch

IDENTITY = "[user]\n\tname = Alice\n\temail = alice@example.com\n"
COMMIT = "commit -q --allow-empty -m Signed"


@pytest.fixture(autouse=True)
def keys(biod, home):
    """Two keys, and the repositories mine and job/app. git's global settings are a link."""
    write({"dotfiles/git": IDENTITY})
    run(biod, "ln -s dotfiles/git .gitconfig; git init -q mine; git init -q job/app")
    return make_keys(biod, "home", "work")


@pytest.fixture
def openpgp(biod, keys):
    """The fingerprint of her OpenPGP key."""
    run(biod, "gpg --batch --passphrase '' --quick-generate-key 'Alice <alice@example.com>' ed25519")
    yield re.search(r"^fpr:+(\w+)", run(biod, "gpg --with-colons -K").stdout, re.M)[1]
    run(biod, "gpgconf --kill all")


def signer(daemon, repository, touch=True, sign="-S", **options):
    """Commits. Returns the name of biod's key that signed, or else the kind of the signature."""
    before = len(daemon.json("audit", "--type", "ssh_signed"))
    commands = f"git -C {repository} {COMMIT} {sign}; git -C {repository} cat-file commit HEAD"
    result = by_touch(daemon, shell(daemon, commands)) if touch else run(daemon, commands, **options)
    signed = [event["device"] for event in daemon.json("audit", "--type", "ssh_signed")[before:]]
    return " ".join(signed or re.findall(r"BEGIN (\w+) SIGNATURE", result.stdout))


def answer(daemon, commands, *dialogue):
    """Runs the commands at a terminal, answers each question, and returns the status."""
    terminal = daemon.on_terminal(f"export HOME={HOME}; cd; {commands}")
    for question, reply in dialogue:
        terminal.expect_exact(question)
        terminal.sendline(reply)
    terminal.expect(pexpect.EOF)
    terminal.close()
    return terminal.exitstatus


@pytest.mark.parametrize("undoing", ["biodctl key unuse job", f"{DELETE} job"])
def test_an_openpgp_signer_is_asked_and_gets_everything_back(biod, openpgp, undoing):
    run(biod, f"git config --global user.signingkey {openpgp}")
    before = dotfiles()
    said = refusal(biod, "biodctl key use work git.test --git")
    assert all(words in said for words in (openpgp, ".gitconfig", "--yes", "--repository"))
    run(biod, "biodctl key use work git.test --git --yes --sign-all --verify; biodctl key rename work job")
    assert signer(biod, "mine", sign="") == "job"
    assert (
        'Good "git" signature for alice@example.com' in run(biod, "git -C mine log --show-signature").stdout
    )
    assert "ssh to git.test, git\n" in run(biod, "biodctl key list").stdout
    run(biod, undoing)
    assert (signer(biod, "mine", touch=False), dotfiles()) == ("PGP", before)


def test_an_openpgp_key_that_no_setting_names_counts_and_one_repository_can_be_set_up_alone(biod, openpgp):
    before = dotfiles()
    assert openpgp[-16:] in refusal(biod, "biodctl key use work --git")
    using = "mkdir -p mine/deep; cd mine/deep; biodctl key use work --git"
    assert (answer(biod, using, ("anyway?", "n"), ("mine alone?", "")), dotfiles()) == (1, before)
    offers = ("Sign every commit?", "y"), ("--show-signature", "Yes")
    assert answer(biod, using, ("anyway?", ""), ("mine alone?", "y"), *offers) == 0
    assert (signer(biod, "mine", sign=""), signer(biod, "job/app", touch=False)) == ("work", "PGP")
    assert run(biod, "git -C mine log --format=%G?").stdout == "G\n"
    assert uses(biod) == {"work": {"hosts": [], "git": False, "repositories": [f"{HOME}/mine"]}}
    run(biod, "biodctl key unuse work")
    assert dotfiles() == before


def test_a_key_is_found_in_any_included_file_whatever_the_condition(biod):
    including = '[include]\n\tpath = missing\n[includeIf "gitdir:~/job/"]\n\tpath = ~/dotfiles/job\n'
    inner = '[includeIf "onbranch:never"]\n\tpath = job\n[include]\n\tpath = keys/inner\n'
    write({"dotfiles/git": IDENTITY + including, "dotfiles/job": inner})
    write({"dotfiles/keys/inner": "[user]\n\tsigningKey = ABCD1234\n"})
    assert re.search("ABCD1234 in .*keys/inner could fail", refusal(biod, "biodctl key use work --git"))
    assert "keeps its own key" in run(biod, "cd job/app; biodctl key use work --git --yes").stderr


@pytest.mark.parametrize("own_format", ["", "[gpg]\n\tformat = openpgp\n"])
def test_the_advice_for_an_included_openpgp_key_works(biod, openpgp, own_format):
    including = '[includeIf "gitdir:~/job/"]\n\tpath = ~/dotfiles/job\n'
    key = f"[user]\n\tsigningkey = {openpgp}\n"
    write({"dotfiles/git": IDENTITY + including, "dotfiles/job": key + own_format})
    said = run(biod, "biodctl key use work --git --yes").stderr
    assert "is included at the end of your git config" in said
    assert ("sets gpg.format too" in said) == (not own_format)
    moved = (HOME / "dotfiles/git").read_text().replace(including, "") + including
    write({"dotfiles/git": moved, "dotfiles/job": key + "[gpg]\n\tformat = openpgp\n"})
    assert (signer(biod, "mine"), signer(biod, "job/app", touch=False)) == ("work", "PGP")


def test_someone_who_signs_by_ssh_already_is_not_told_to_set_the_format(biod):
    own = '[gpg]\n\tformat = ssh\n[includeIf "gitdir:~/job/"]\n\tpath = ~/dotfiles/job\n'
    write({"dotfiles/git": IDENTITY + own, "dotfiles/job": "[user]\n\tsigningkey = ~/job.pub\n"})
    run(biod, "git -C mine config user.signingkey ~/mine.pub")
    said = refusal(biod, "cd mine; biodctl key use work --git")
    assert [words in said for words in ("job.pub", "mine.pub", "gpg.format")] == [True, False, False]


def test_the_current_repositorys_own_key_counts_until_it_sets_its_format(biod):
    run(biod, "git -C mine config user.signingkey ABCD1234")
    assert f"{HOME}/mine/.git/config could fail" in refusal(biod, "cd mine; biodctl key use work --git")
    run(biod, "cd mine; git config gpg.format openpgp; biodctl key use work --git")


def test_a_setting_that_a_later_include_overrides_is_no_success(biod):
    write(
        {"dotfiles/git": IDENTITY + "[include]\n\tpath = ~/local\n", "local": "[user]\n\tsigningkey = AB\n"}
    )
    assert f"from {HOME}/local" in refusal(biod, "biodctl key use work git.test --git --yes")
    run(biod, "biodctl key use work --repository mine")
    assert signer(biod, "mine") == "work"


def test_with_no_other_signing_nothing_is_asked_and_no_offer_is_taken(biod):
    run(biod, "biodctl key use work --git")
    assert (signer(biod, "mine"), signer(biod, "mine", touch=False, sign="")) == ("work", "")
    assert not (HOME / ".gnupg").exists()
    assert "not in a git repository" in refusal(biod, "biodctl key use work --repository dotfiles", status=2)


@pytest.mark.parametrize("first, second", [("home", "work"), ("work", "home")])
def test_two_keys_are_undone_in_either_order(biod, first, second):
    own = "[user]\n\tsigningkey = it's $(odd)\n\tsigningkey = -2\n"
    own += '[gpg "ssh"]\n\tallowedSignersFile = ~/signers\n'
    write({"dotfiles/git": IDENTITY + own, "signers": "# Mine"})
    before = dotfiles()
    run(
        biod,
        "biodctl key use home --git --yes --verify; biodctl key use work --git; biodctl key use work --git",
    )
    assert list(uses(biod)) == ["work"]
    run(biod, f"biodctl key unuse {first}")
    assert (signer(biod, "mine"), list(uses(biod))) == (second, [second])
    assert run(biod, "git -C mine log --format=%G?").stdout == "G\n"
    run(biod, f"biodctl key unuse {second}")
    assert dotfiles() == before


def test_a_key_that_the_user_has_chosen_since_stays_and_works(biod, other_agent):
    run(biod, f"biodctl key use work --git; git config --global user.signingkey {biod.folder}/other.pub")
    assert uses(biod) == {}
    run(biod, "biodctl key unuse work")
    assert signer(biod, "mine", touch=False, agent=other_agent) == "SSH"
    assert not (HOME / ".ssh/biod").exists()


def test_with_biod_gone_the_signer_says_how_to_mend_git(biod, openpgp):
    before = dotfiles()
    run(biod, "biodctl key use work --git --yes --sign-all; biodctl key use home --git")
    run(biod, "biodctl key use work --repository job/app")
    biod.stop()
    [command] = re.findall("^ +(sh .*)", finish(shell(biod, f"git -C mine {COMMIT}")).stderr, re.M)
    run(biod, f"PATH=/usr/bin:/bin; {command}")
    assert before.items() <= dotfiles().items()
    biod.start()
    assert (signer(biod, "mine", touch=False), signer(biod, "job/app", touch=False)) == ("PGP", "PGP")
    assert uses(biod) == {}


@pytest.mark.parametrize("name", ["it's $(date>ran)", "a\u0d4e;date\u0d4e>ran", "a\u0d4e b"])
def test_a_folders_name_and_an_earlier_value_are_never_run(biod, name):
    word = shlex.quote(name)
    run(biod, f"git init -q {word}; git -C {word} config user.signingkey {word}")
    before = dotfiles()
    run(biod, f"biodctl key use work --repository {word}; biodctl key unuse work")
    assert dotfiles() == before


@pytest.mark.parametrize(
    "file, environment, later",
    [(".config/git/config", "", "touch .gitconfig"), ("own", "GIT_CONFIG_GLOBAL=~/own", "true")],
)
def test_settings_go_back_in_their_file_when_another_has_become_the_global_one(
    biod, file, environment, later
):
    write({file: (own := "[user]\n\tsigningkey = AB\n")})
    run(
        biod,
        f"rm .gitconfig; {environment} biodctl key use work --git --yes; {later}; biodctl key unuse work",
    )
    assert (HOME / file).read_text() == own


def test_settings_go_back_after_their_file_was_moved(biod):
    run(biod, "biodctl key use work --git; mkdir -p .config/git; mv dotfiles/git .config/git/config")
    run(biod, "rm .gitconfig; biodctl key unuse work")
    assert (HOME / ".config/git/config").read_text() == IDENTITY


def test_settings_that_git_cannot_read_do_not_count_as_put_back(biod):
    run(biod, "git config --global user.signingkey AB")
    before = dotfiles()
    run(biod, "biodctl key use work --git --yes; biodctl key use work --repository mine")
    run(biod, "echo '[oops' >> .gitconfig")
    for undoing in "sh .ssh/biod/git-undo", "biodctl key unuse work":
        assert "bad config line" in refusal(biod, undoing)
    run(biod, "sed -i /oops/d dotfiles/git; biodctl key unuse work")
    assert dotfiles() == before


def test_read_only_settings_are_left_to_the_user(biod):
    run(biod, "chmod 555 dotfiles")
    listed = refusal(biod, "biodctl key use work --git").strip().split("try again: ")[1]
    settings = [setting.split(" = ") for setting in listed.split("; ")]
    adding = "; ".join(f"git config --global {name} '{value}'" for name, value in settings)
    run(biod, f"chmod 755 dotfiles; {adding}; chmod 555 dotfiles; biodctl key use work --git")
    assert signer(biod, "mine") == "work"
    assert "remove user.signingkey" in refusal(biod, "biodctl key unuse work")


def test_a_repository_that_is_away_is_undone_once_it_is_back(biod):
    before = dotfiles()
    run(biod, "biodctl key use work --repository mine; mv mine away")
    assert "mine is not there" in run(biod, f"{DELETE} work").stdout
    run(biod, "mv away mine; biodctl key unuse work")
    assert dotfiles() == before


@pytest.mark.parametrize("earlier", ["", '[gpg]\n\tformat = ssh\n[gpg "ssh"]\n\tprogram = /opt/signer\n'])
@pytest.mark.parametrize("undoing", ["biodctl key unuse work", f"biodctl key use work --git; {DELETE} work"])
def test_a_set_up_of_an_earlier_release_can_be_undone(biod, keys, earlier, undoing):
    write({"dotfiles/git": IDENTITY + earlier})
    before = dotfiles()
    write({".ssh/biod/git-sign": "#!/bin/sh\n"})
    settings = ["biod.otherSigner /opt/signer"] * bool(earlier) + ["gpg.format ssh"]
    settings += [f"gpg.ssh.program {HOME}/.ssh/biod/git-sign", f"user.signingkey 'key::{keys['work']}'"]
    run(biod, "; ".join(f"git config --global {setting}" for setting in settings))
    assert uses(biod) == {"work": {"hosts": [], "git": True, "repositories": []}}
    run(biod, undoing)
    assert dotfiles() == before
