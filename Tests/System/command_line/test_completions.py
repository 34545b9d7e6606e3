"""The generated completions, by pressing Tab in real shells."""

import os
import re
import tempfile
from pathlib import Path

import pytest
from support import sandbox
from support.terminal import on_terminal

ODD = "$(touch ran) `touch ran` 'a' \"b\" \\c !d *;e \u00e9"
SETUP = {
    "bash": (["bash", "--norc"], "source {}/biodctl.bash"),
    "zsh": (["zsh", "-f"], "fpath=({} $fpath); autoload compinit; compinit -uD"),
    "fish": (["fish", "--no-config"], "source {}/biodctl.fish"),
}


@pytest.fixture(scope="module")
def generated():
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        sandbox.run(sandbox.PROJECT / "packaging/describe-biodctl", sandbox.BIN / "biodctl", folder)
        Path(folder, "biodctl.zsh").rename(Path(folder, "_biodctl"))
        yield folder


@pytest.mark.parametrize("shell", SETUP)
def test_tab_completes_the_names_of_keys_and_secrets_and_they_stay_text(fresh, generated, shell):
    for name in "work", "x" + ODD:
        fresh.ctl("key", "create", name)
    for name in "git:host/token", "y" + ODD:
        fresh.ctl("secret", "set", name, input="value")
    # In place of running the completed line, this biodctl prints its words.
    (stand_in := fresh.folder / "biodctl").write_text(
        f'#!/bin/sh\n[ "$3" != --names ] || exec {sandbox.BIN}/biodctl "$@"\n'
        'printf "<%s>" "$@"; echo " ended"\n'
    )
    stand_in.chmod(0o755)
    command, setup = SETUP[shell]
    settings = {"PATH": f"{fresh.folder}:{os.defpath}", "TERM": "dumb", "LC_ALL": "C.UTF-8"}
    terminal = on_terminal(*command, environment=fresh.client_environment | settings)
    terminal.delaybeforesend = None
    terminal.sendline(f"cd {fresh.folder}; {setup.format(generated)}; biodctl ready")
    terminal.expect_exact("<ready> ended")
    for typed, completed in {
        "key delete w": "work",
        "key rename w": "work",
        "key show x": "x" + ODD,
        "key set 'x": "x" + ODD,
        'key use "x': "x" + ODD,
        "sign --key w": "work",
        "secret get y": "y" + ODD,
        "secret delete git:h": "git:host/token",
        "key create w": "w",
        "key import name biodc": "biodctl",
    }.items():
        terminal.send(f"biodctl {typed}\t\r")
        terminal.expect_exact(" ended")
        assert re.findall("<(.*?)>", terminal.before)[-1] == completed
    terminal.close(force=True)
    assert not (fresh.folder / "ran").exists()
