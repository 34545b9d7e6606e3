"""Alice at a shell in her home folder."""

import json
import shutil
from pathlib import Path

from .daemon import finish
from .ssh import begin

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
