"""RSA and ECDSA keys, and files in PEM and PKCS#8, with real OpenSSH."""

import base64
import shutil
import struct

import pytest
from support import sandbox
from support.daemon import finish, outcome
from support.home import HOME, run, shell
from support.reader import must_connect
from support.ssh import begin_ssh, by_touch, certify, keygen

RSA, P256, P384, P521 = "-t rsa -b 2048", "-t ecdsa", "-t ecdsa -b 384", "-t ecdsa -b 521"


def imported(daemon, kind, *options, passphrase=""):
    file = keygen(daemon.folder / "key", *kind.split(), passphrase=passphrase)
    return daemon.json("key", "import", "work", file, *options, by="alice", input=passphrase + "\n")


@pytest.mark.parametrize("passphrase", ["", "horse staple"])
@pytest.mark.parametrize("layout", ["", "-m PEM", "-m PKCS8"])
@pytest.mark.parametrize("kind", [RSA, P256, P384, P521])
def test_each_type_in_each_format_logs_in_once_its_file_has_gone(biod, kind, layout, passphrase):
    key = imported(biod, f"{kind} {layout}", passphrase=passphrase)
    assert key["ssh"].split()[:2] == (biod.folder / "key.pub").read_text().split()[:2]
    (biod.folder / "key").unlink()
    assert by_touch(biod, ssh := begin_ssh(biod, "id -un")).stdout == "bob\n"
    ssh.server.wait()


def test_an_ed25519_key_in_pkcs8_keeps_its_public_half(biod):
    sandbox.run("openssl", "genpkey", "-algorithm", "ed25519", "-out", file := biod.folder / "key")
    public = sandbox.run("openssl", "pkey", "-pubout", "-in", file, capture_output=True, text=True).stdout
    assert biod.json("key", "import", "work", file, "--user", "alice")["pem"] == public.strip()


def test_an_encrypted_pem_file_from_windows_is_read(biod):
    file = keygen(biod.folder / "key", *RSA.split(), "-m", "PEM", passphrase="horse staple")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    wrong = biod.ctl("key", "import", "work", file, by="alice", input="wrong\n", expect=1)
    assert "not the key's passphrase" in wrong.stderr
    biod.ctl("key", "import", "work", file, by="alice", input="horse staple\n")
    by_touch(biod, ssh := begin_ssh(biod, "true"))
    ssh.server.wait()


def string(data):
    return struct.pack(">I", len(data)) + data


def test_rsa_signs_with_either_sha2_and_refuses_sha1_with_no_touch(biod):
    blob = base64.b64decode(imported(biod, RSA, "--user", "alice")["ssh"].split()[1])
    for algorithm in "rsa-sha2-256", "rsa-sha2-512":
        by_touch(biod, ssh := begin_ssh(biod, "true", f"-oPubkeyAcceptedAlgorithms={algorithm}"))
        ssh.server.wait()
    biod.ctl("key", "import", "roots", biod.folder / "key")
    with must_connect(biod.runtime / "ssh-agent.sock") as agent:
        agent.sendall(string(b"\x0d" + string(blob) + string(b"data") + bytes(4)))
        assert agent.recv(100) == string(b"\x05")
    assert "request_refused" not in biod.events()


@pytest.mark.parametrize("kind", [RSA, P521])
def test_a_key_outlasts_renaming_and_rotation_and_takes_a_certificate(biod, kind):
    imported(biod, kind)
    assert (
        "here already" in biod.ctl("key", "import", "again", biod.folder / "key", by="alice", expect=1).stderr
    )
    certificate = certify(biod, biod.folder / "key.pub")
    biod.ctl("key", "set", "work", "--certificate", certificate, by="alice")
    biod.ctl("key", "rename", "work", "old", by="alice")
    biod.ctl("rotate-master-key")
    biod.restart()
    (biod.folder / "key.pub").write_text("")
    by_touch(biod, ssh := begin_ssh(biod, "true", trusting=biod.folder / "authority.pub"))
    ssh.server.wait()
    assert (
        "Choose from: ssh." in biod.ctl("key", "show", "old", "--format", "pem", by="alice", expect=1).stderr
    )


@pytest.mark.usefixtures("home")
def test_key_use_sets_up_ssh_and_git_for_an_rsa_key_that_was_id_rsa(biod):
    imported(biod, RSA)
    run(biod, "mkdir -m 700 .ssh; git init -q; git config user.name a; git config user.email a@example.com")
    for name in "key", "key.pub":
        shutil.copy(biod.folder / name, HOME / ".ssh" / name.replace("key", "id_rsa"))
    run(biod, "biodctl key use work 127.0.0.1 --git --verify; rm .ssh/id_rsa*")
    by_touch(biod, ssh := begin_ssh(biod, "true", agent="/nonexistent"))
    ssh.server.wait()
    by_touch(biod, shell(biod, "git commit -q --allow-empty -S -m Signed"))
    assert run(biod, "git log --format=%G?").stdout == "G\n"
    biod.stop()
    assert "git-undo" in finish(shell(biod, "git commit -q --allow-empty -S -m Again")).stderr


@pytest.mark.parametrize("kind", [RSA, P256])
def test_a_key_whose_halves_do_not_match_is_refused(fresh, kind):
    """Whoever imports one will delete the original."""
    lines = keygen(fresh.folder / "key", *kind.split(), "-C", "").read_text().splitlines()
    body = base64.b64decode("".join(lines[1:-1]))
    name = b"ssh-rsa" if kind == RSA else b"ecdsa-sha2-nistp256"
    rest, fields = body[body.rindex(string(name)) :], []
    for _ in range(7 if kind == RSA else 4):
        size = int.from_bytes(rest[:4])
        fields, rest = [*fields, rest[4 : 4 + size]], rest[4 + size :]

    def attempt(fields):
        blob = base64.b64encode(b"".join(map(string, fields))).decode()
        return outcome(fresh.ask("ImportKey", key="work", sshKey=blob))

    place = 1 if kind == RSA else 3
    for spoiled in fields[place][:-1] + bytes([fields[place][-1] ^ 2]), b"", b"\1", b"\x7f" * 3000:
        assert attempt([*fields[:place], spoiled, *fields[place + 1 :]]) == "Unsuitable"
    assert attempt(fields) == "yes"
