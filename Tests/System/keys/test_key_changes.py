"""Importing keys, renaming them, and changing their windows and certificates."""

import base64
import os
import shutil
import subprocess

import pytest
from support import sandbox
from support.daemon import finish, outcome
from support.ssh import begin, begin_ssh, by_touch, certify, keygen, make_key, must_ask, try_key

PHRASE = " caf\u00e9 -N $(horse) "


def public_half(line):
    return line.split()[:2]


def listed(daemon):
    return [public_half(line) for line in finish(begin(daemon, "ssh-add", "-L")).stdout.splitlines()]


@pytest.mark.parametrize(
    "passphrase, cipher, newline",
    [
        ("", "aes256-ctr", "\r\n"),
        (PHRASE, "aes256-ctr", "\n"),
        (PHRASE, "chacha20-poly1305@openssh.com", "\r\n"),
    ],
)
def test_an_imported_key_logs_in_where_it_is_known_and_its_file_is_left_alone(
    biod, passphrase, cipher, newline
):
    file = keygen(biod.folder / "key", "-Z", cipher, passphrase=passphrase)
    file.write_bytes(file.read_bytes().replace(b"\n", newline.encode()))
    before = file.read_bytes(), file.stat().st_mtime_ns
    printed = biod.ctl("key", "import", "work", file, by="alice", input=passphrase + "\n").stdout
    assert public_half(printed) == public_half((biod.folder / "key.pub").read_text())
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before
    ssh = begin_ssh(biod, "id -un")
    assert by_touch(biod, ssh).stdout == "bob\n"
    ssh.server.wait()
    assert [event["device"] for event in biod.json("audit", "--type", "key_imported")] == ["work"]
    again = biod.ctl("key", "import", "twin", file, by="alice", input=passphrase + "\n", expect=1)
    assert "called work" in again.stderr
    for taken in "work", "device":
        refusal = biod.ctl("key", "import", taken, file, by="alice", expect=1).stderr
        assert refusal.endswith(f"There is a key called {taken} already. Choose another name.\n")


def test_importing_writes_no_file_and_puts_the_passphrase_in_no_argument(fresh):
    file, log = keygen(fresh.folder / "key", passphrase="horse staple"), fresh.folder / "calls"
    tracing = ["strace", "-f", "-v", "-s999", "-etrace=execve,openat,open,creat", "-o", log]
    command = [*tracing, fresh.programs / "biodctl", "key", "import", "work", file]
    environment = fresh.client_environment | {"SSH_ASKPASS": "/bin/false", "SSH_ASKPASS_REQUIRE": "force"}
    sandbox.run(*command, env=environment, input=b"horse staple\n")
    calls = log.read_text()
    written = {line.split('"')[1] for line in calls.splitlines() if "O_CREAT" in line}
    assert (written, "horse" in calls) == ({"/proc/self/fd/3"}, False)


def test_at_a_terminal_a_wrong_passphrase_gets_another_try_and_the_file_may_be_a_pipe(fresh):
    file = keygen(fresh.folder / "key", passphrase="horse staple")
    terminal = fresh.on_terminal(f"bash -c 'biodctl key import work <(cat {file})'")
    for typed in "wrong", "horse staple":
        terminal.expect_exact("passphrase: ")
        terminal.sendline(typed)
    terminal.expect_exact("ssh-ed25519 ")
    assert "horse" not in terminal.before


def test_what_cannot_be_imported_is_refused_by_name(fresh):
    good, locked = keygen(fresh.folder / "key"), keygen(fresh.folder / "locked", passphrase="horse staple")
    lines = good.read_text().splitlines()
    blob = bytearray(base64.b64decode("".join(lines[1:-1])))
    blob[170] ^= 1  # In the seed.
    (fresh.folder / "flipped").write_text(f"{lines[0]}\n{base64.b64encode(blob).decode()}\n{lines[-1]}\n")
    (fresh.folder / "cut").write_text("\n".join(lines[:4] + lines[-1:]))
    sandbox.run("openssl", "genpkey", "-algorithm", "x448", "-out", fresh.folder / "x448")
    for file, cause in {
        fresh.folder / "x448": "ssh-keygen cannot open the key",
        fresh.folder / "key.pub": "is a public key",
        fresh.folder / "flipped": "damaged",
        fresh.folder / "cut": "damaged",
        fresh.folder / "missing": "No such file",
        fresh.folder: "Is a directory",
        "/dev/null": "not a private key",
        "/dev/zero": "64 KiB",
        locked: "not the key's passphrase",
    }.items():
        assert cause in fresh.ctl("key", "import", "work", file, input="wrong\n", expect=1).stderr
    assert "passphrase is needed" in fresh.ctl("key", "import", "work", locked, expect=1).stderr
    fresh.ctl("key", "import", "device", good, expect=1)
    assert outcome(fresh.ask("ImportKey", key="work", seed="AAAA")) == "InvalidInput"
    assert fresh.json("key", "list") == []


def test_without_ssh_keygen_only_a_passphrase_cannot_be_undone(fresh):
    (fresh.folder / "bin").mkdir()
    os.symlink(shutil.which("env"), fresh.folder / "bin/env")

    def bring(name, passphrase):
        command = [
            fresh.programs / "biodctl",
            "key",
            "import",
            name,
            keygen(fresh.folder / name, passphrase=passphrase),
        ]
        environment = fresh.client_environment | {"PATH": str(fresh.folder / "bin")}
        return subprocess.run(
            command, env=environment, input=passphrase + "\n", capture_output=True, text=True
        )

    assert bring("plain", "").returncode == 0
    assert "openssh-client" in bring("locked", "horse staple").stderr


def test_a_certificate_logs_in_to_an_sshd_that_trusts_only_the_authority(biod):
    public = make_key(biod).rename(biod.folder / "own.pub")

    def log_in():
        return begin_ssh(biod, "id -un", trusting=biod.folder / "authority.pub")

    old = certify(biod, public, "-V", "20200101:20200102").rename(biod.folder / "old-cert.pub")
    assert (
        "certificate expired 2020-01-02"
        in biod.ctl("key", "set", "github", "--certificate", old, by="alice").stdout
    )
    assert finish(ssh := log_in()).returncode == 255
    ssh.server.wait()
    renewed = certify(biod, public, "-V", "+1d")
    renewed.write_bytes(renewed.read_bytes().replace(b"\n", b"\r\n"))
    biod.ctl("key", "set", "github", "--certificate", renewed, by="alice")
    assert listed(biod) == [public_half(public.read_text()), public_half(renewed.read_text())]
    assert by_touch(biod, ssh := log_in()).stdout == "bob\n"
    ssh.server.wait()
    assert finish(begin(biod, "ssh-add", "-T", old)).returncode != 0
    biod.ctl("key", "set", "github", "--no-certificate", by="alice")
    assert listed(biod) == [public_half(public.read_text())]
    changes = [event["detail"].split(",")[0] for event in biod.json("audit", "--type", "key_changed")]
    assert changes == ["certificate set", "certificate set", "certificate removed"]


def test_a_key_keeps_one_certificate_from_each_authority(biod):
    public = make_key(biod, "--reuse", "300").rename(biod.folder / "own.pub")
    lines = []
    for authority in "office", "customer", "office":
        certificate = certify(biod, public, authority=authority)
        lines.append(public_half(certificate.read_text()))
        biod.ctl("key", "set", "github", "--certificate", certificate, by="alice")
    biod.ctl("key", "rename", "github", "work", by="alice")
    biod.restart()
    assert listed(biod) == [public_half(public.read_text()), lines[2], lines[1]]
    by_touch(biod, begin(biod, "ssh-add", "-T", public))
    shown = biod.json("key", "list", by="alice")[1]["certificates"]
    for name, certificate in zip(["office", "customer"], shown, strict=True):
        authority = biod.folder / f"{name}.pub"
        assert finish(ssh := begin_ssh(biod, "id -un", trusting=authority)).stdout == "bob\n"
        ssh.server.wait()
        assert (
            certificate["authority"]
            in subprocess.check_output(["ssh-keygen", "-lf", authority], text=True).split()
        )
    biod.ctl("key", "set", "work", "--no-certificate", by="alice")
    assert listed(biod) == [public_half(public.read_text())]


def test_a_certificates_file_is_read_as_openssh_reads_it(biod):
    public, file = make_key(biod), biod.folder / "saved"
    old, new = (" ".join(public_half(certify(biod, public).read_text())) for _ in range(2))
    for text in (
        f"# Issued today\n\n{new}\n",
        f"#{old}\n{new}",
        f"\r\n \t{new.replace(' ', chr(9))}\ta long comment\r\n# The end\r\n",
        f"Here is your certificate:\n{old[:200]}\n{new}\n{old}\n",
    ):
        file.write_text(text)
        assert biod.json("key", "set", "github", "--certificate", file, by="alice")["certificate"] == new
        by_touch(biod, begin(biod, "ssh-add", "-T", file))  # OpenSSH finds the same one in the file.


def test_an_unsuitable_certificate_is_refused_and_changes_nothing(biod):
    public = make_key(biod, "--reuse", "60")
    good = certify(biod, public).rename(biod.folder / "good")
    before = biod.json("key", "set", "github", "--certificate", good, by="alice")
    kind, text = public_half(good.read_text())
    # ssh takes none of an agent's keys if one has a bad signature.
    (biod.folder / "forged").write_text(
        f"{kind} {base64.b64encode(base64.b64decode(text).replace(b'bob', b'rob')).decode()}"
    )
    (biod.folder / "cut").write_text(f"{kind} {text[:200]}")
    keygen(biod.folder / "other")
    keygen(biod.folder / "ecdsa", "-t", "ecdsa")
    for file, cause in {
        certify(biod, biod.folder / "other.pub"): "for another key",
        certify(biod, biod.folder / "ecdsa.pub"): "for another key",
        certify(biod, public, "-I", "x" * 9000).rename(biod.folder / "long"): "8 KiB",
        certify(biod, public, "-h"): "host's",
        biod.folder / "forged": "damaged",
        biod.folder / "cut": "damaged",
        public: "-cert.pub",
    }.items():
        words = ["key", "set", "github", "--reuse", "0", "--certificate", file]
        assert cause in biod.ctl(*words, by="alice", expect=1).stderr
    blob = base64.b64decode(text)
    with biod.varlink() as call:  # The daemon does not rely on biodctl's check.
        for wrong in [blob[:length] for length in range(1, len(blob))] + [blob + b"\0"]:
            line = f"{kind} {base64.b64encode(wrong).decode()}"
            assert outcome(call("SetKey", user="alice", key="github", certificate=line)) == "Unsuitable"
    assert before in biod.json("key", "list", by="alice")


def test_a_renamed_key_keeps_all_else_through_a_rotation_and_a_restore(biod):
    public = make_key(biod, "--policy", "finger", "--reuse", "60")
    certificate = certify(biod, public)
    before = biod.json("key", "set", "github", "--certificate", certificate, by="alice")
    biod.ctl("key", "rename", "github", "work", by="alice")
    biod.ctl("rotate-master-key")
    biod.ctl("backup", biod.folder / "backup", input="marble otter quince lantern\n")
    biod.ctl("key", "delete", "work", "--with", "password", by="alice", input="correct horse\n")
    assert not biod.sql("SELECT 1 FROM sealed WHERE name IN ('work', 'github')")
    biod.ctl("restore", biod.folder / "backup", "--yes", input="marble otter quince lantern\n")
    after = before | {"name": "work", "ssh": before["ssh"].replace(" github", " work")}
    assert biod.json("key", "list", by="alice")[1:] == [after]
    by_touch(biod, begin(biod, "ssh-add", "-T", certificate))
    [event] = biod.json("audit", "--type", "key_renamed")
    assert (event["device"], event["detail"].split(",")[0]) == ("work", "was github")


def test_renaming_replaces_no_key_and_revives_none(biod):
    make_key(biod, "--policy", "finger")
    biod.ctl("key", "create", "app", by="alice")
    before = biod.json("key", "list", by="alice")
    for old, new in ("github", "app"), ("app", "app"), ("app", "device"), ("device", "x"), ("nope", "x"):
        biod.ctl("key", "rename", old, new, by="alice", expect=1)
    biod.ctl("key", "rename", "app", "a\nb", by="alice", expect=2)
    biod.ctl("key", "rename", "app", "mine", "--user", "alice", by="bob", expect=1)
    assert biod.json("key", "list", by="alice") == before
    biod.ctl("enroll", "left-thumb", "--yes", "--user", "alice", touches=["two"] * 9)
    assert biod.json("key", "rename", "github", "old", by="alice")["usable"] is False


@pytest.mark.parametrize("policy", ["owner", "finger"])
def test_a_longer_window_takes_what_using_the_key_takes_and_a_shorter_nothing(biod, policy):
    make_key(biod, "--policy", policy, "--reuse", "100")
    by_touch(biod, try_key(biod))

    def change(seconds, *words, **options):
        biod.ctl("key", "set", "github", "--reuse", str(seconds), *words, by="alice", **options)
        return biod.json("key", "list", by="alice")[1]["reuse"]

    assert change(200, touches=["stranger"] * 3, expect=1) == 100  # Though a window is open.
    assert change(28801, expect=2) == change(-1, expect=2) == 100
    by_password = {"input": "correct horse\n", "expect": int(policy == "finger")}
    assert change(200, "--with", "password", **by_password) == (100 if policy == "finger" else 200)
    assert change(300, touches=["one"]) == 300
    by_touch(biod, try_key(biod))
    assert change(299) == 299
    must_ask(biod, try_key(biod))
    assert biod.json("audit", "--type", "key_changed")[-2]["detail"].startswith("fpt, reuse ")
    biod.ctl("key", "set", "device", "--reuse", "1", by="alice", expect=1)
    biod.ctl("key", "set", "github", by="alice", expect=2)
