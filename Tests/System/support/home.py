"""Alice at a shell in her home folder."""

import json
import re
import shutil
from pathlib import Path

from . import sandbox
from .daemon import finish
from .ssh import begin
from .waiting import eventually

HOME = Path("/run/alice")
DELETE = "echo 'correct horse' | biodctl key delete --with password"


def empty_home():
    for path in HOME.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def shell(daemon, commands, agent="/nonexistent", by="alice"):
    settings = [f"BIOD_RUNTIME_DIR={daemon.runtime}", f"PATH={daemon.programs}:/usr/bin:/bin"]
    return begin(daemon, "env", "-C", HOME, *settings, "setsid", "sh", "-ec", commands, agent=agent, by=by)


def succeed(process):
    result = finish(process)
    assert result.returncode == 0, result
    return result


def run(daemon, commands, **options):
    return succeed(shell(daemon, commands, **options))


def refusal(daemon, commands, status=1, **options):
    """What the commands say as they fail. They must leave the dotfiles as they were."""
    before = dotfiles()
    result = finish(shell(daemon, commands, **options))
    assert (result.returncode, dotfiles()) == (status, before), result
    return result.stderr


def write(files):
    """Gives her these files, by their paths from her home folder."""
    for name, text in files.items():
        (path := HOME / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    for path in HOME.rglob("*"):
        shutil.chown(path, "alice")


def dotfiles():
    """Her files, with their modes. Of gpg's and of a repository's there is only the repository's config."""
    return {
        str(path): (path.is_symlink(), path.stat().st_mode, path.read_bytes())
        for path in HOME.rglob("*")
        if path.is_file() and (path.name == "config" or not {".git", ".gnupg"} & set(path.parts))
    }


def make_keys(daemon, *names):
    """Returns the public half of each, by name."""
    return {name: daemon.json("key", "create", name, "--for", "ssh", by="alice")["ssh"] for name in names}


def uses(daemon):
    keys = json.loads(run(daemon, "biodctl key list --json").stdout)
    return {key["name"]: key["usedFor"] for key in keys if "usedFor" in key}


def recipe(after, page="keys", real="", local=""):
    """The first block of commands after these words, with something `local` in place of what is `real`."""
    text = (sandbox.PROJECT / f"docs/{page}.md").read_text()
    return re.search(r"```sh\n(.*?)```", text[text.index(after) :], re.S)[1].replace(real, local)


def waiting_request(daemon):
    """Alice's one request, once the reader listens for it."""
    [request] = eventually(lambda: [r for r in daemon.requests() if r.get("reader")], "a request")
    return request


def approve(daemon, process):
    """Touches once for a process that must then succeed. Returns what was shown, and the result."""
    request = waiting_request(daemon)
    daemon.reader.touch("one")
    result = succeed(process)
    daemon.reader.wait_until_closed()
    return request, result


def store(daemon, secrets, *options):
    for name, value in secrets.items():
        daemon.ctl("secret", "set", name, *options, by="alice", input=value)


def secret_names(daemon):
    return daemon.ctl("secret", "list", "--names", by="alice").stdout.splitlines()


def touch_for(daemon, *verbs):
    """Touches for one request after another, whose actions start with these."""
    for verb in verbs:
        eventually(
            lambda verb=verb: waiting_request(daemon)["action"].startswith(verb), f"a request to {verb}"
        )
        daemon.reader.touch("one")
