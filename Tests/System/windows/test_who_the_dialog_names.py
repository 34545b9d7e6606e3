"""What the dialog says that the person did, for real ssh, git and scripts."""

import base64
import socket
import struct
import subprocess

import pytest
from support import sandbox, ssh
from support.daemon import finish

TITLE = "Approval Needed"


@pytest.fixture
def key(biod, screen):
    (screen.folder / ".ssh").mkdir(0o700)
    sandbox.run("chown", "alice:", screen.folder / ".ssh")
    return ssh.make_key(biod)


def approve(biod, screen, process):
    ssh.by_touch(biod, process)
    screen.wait_until_closed(TITLE)


@pytest.mark.parametrize(
    ("kind", "hashed"), [("ed25519", "yes"), ("rsa", "no"), ("ecdsa -b 256", "yes"), ("ecdsa -b 521", "no")]
)
def test_a_login_names_the_server_by_its_key_and_known_hosts(biod, screen, key, kind, hashed):
    sandbox.run("ssh-keygen", "-q", "-t", *kind.split(), "-N", "", "-f", biod.folder / "host")
    screen.start_dialog()
    options = f"-oUserKnownHostsFile={screen.folder}/.ssh/known_hosts", f"-oHashKnownHosts={hashed}"
    login = ssh.begin_ssh(biod, "true", *options, host="localhost")
    dialog = screen.window(TITLE)
    port = login.args[login.args.index("-p") + 1]
    assert dialog.shows("wants") == f"ssh wants to log in to localhost:{port} as bob"
    assert not any("own words" in label for label in dialog.labels())
    approve(biod, screen, login)


def test_a_server_that_is_not_known_is_only_the_programs_claim(biod, screen, key):
    screen.start_dialog()
    login = ssh.begin_ssh(biod, "true", host="localhost")
    dialog = screen.window(TITLE)
    assert dialog.shows("wants") == "ssh wants to log in to a server as bob"
    labels = dialog.labels()
    assert labels[labels.index("The server is localhost.") - 1].startswith("The program's own words")
    approve(biod, screen, login)


def test_a_known_servers_key_without_its_signature_names_no_server(biod, screen, key):
    def strings(*parts):
        return b"".join(struct.pack(">I", len(part)) + part for part in parts)

    host = ssh.keygen(biod.folder / "host").with_suffix(".pub").read_text()
    (screen.folder / ".ssh/known_hosts").write_text(f"bank.example {host}")
    host_blob, own_blob = (base64.b64decode(line.split()[1]) for line in (host, key.read_text()))
    session, forged = b"s" * 32, strings(b"ssh-ed25519", b"x" * 64)
    messages = [
        b"\x1b" + strings(b"session-bind@openssh.com", host_blob, session, forged) + b"\0",
        b"\x0d" + strings(own_blob, strings(session) + b"\x32" + strings(b"bob")) + bytes(4),
    ]
    screen.start_dialog()
    with sandbox.acting_as("alice"), socket.socket(socket.AF_UNIX) as agent:
        agent.connect(str(biod.runtime / "ssh-agent.sock"))
        link = agent.dup()
    with link:
        link.sendall(strings(*messages))
        assert screen.window(TITLE).shows("wants").endswith("wants to log in to a server as bob")


def test_a_script_is_named_and_an_app_has_its_desktop_files_name(biod, screen):
    biod.ctl("secret", "set", "token", by="alice", input="x")
    command = f"{sandbox.BIN}/biodctl secret get token"
    scripts = {
        "publish-the-whole-site.sh": f"#!/bin/sh\ntoken=$(timeout --foreground 60 {command})\n",
        "mail": f"#!/usr/bin/env python3\nimport subprocess\nsubprocess.run({command.split()})\n",
        "elsewhere/mail": f"#!/bin/sh\n{command}\nexit\n",
    }
    for name, text in scripts.items():
        (screen.folder / name).parent.mkdir(exist_ok=True)
        (screen.folder / name).write_text(text)
        (screen.folder / name).chmod(0o755)
    (entries := screen.folder / ".local/share/applications").mkdir(parents=True)
    entry = (
        f"[Desktop Entry]\nType=Application\nName=Post Office\nIcon=mail-send\nExec={screen.folder}/mail %u\n"
    )
    (entries / "task.desktop").write_text(entry.replace("/mail %u", "/elsewhere/mail --to boss"))
    (entries / "mail.desktop").write_text(entry)
    screen.start_dialog()
    for name, shown in zip(scripts, ["publish-the-whole-site.sh", "Post Office", "mail"], strict=True):
        process = subprocess.Popen(
            [*sandbox.as_user("alice"), screen.folder / name],
            env=biod.client_environment,
            stdin=subprocess.DEVNULL,
        )
        dialog = screen.window(TITLE)
        assert dialog.shows("wants") == f"{shown} wants to read the secret token"
        assert not any("pid" in label for label in dialog.labels())
        dialog.press("Details")
        dialog.shows(f"{screen.folder}/{name}")
        dialog.shows("biodctl (pid ")
        biod.reader.touch("one")
        assert finish(process).returncode == 0
        screen.wait_until_closed(TITLE)


def test_a_user_name_that_reads_as_a_server_stays_among_the_programs_words(biod, screen, key):
    screen.start_dialog()
    login = ssh.begin_ssh(biod, "true", "-l", "bob:at-bank.example")
    dialog = screen.window(TITLE)
    assert dialog.shows("wants") == "ssh wants to use the ssh key github"
    dialog.shows("“log in as bob:at-bank.example”")
    ssh.must_ask(biod, login)
