"""age-plugin-biod, with real age and sops."""

import base64
import hashlib
import shutil
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

import pexpect
import pytest
from support import sandbox
from support.daemon import finish
from support.home import DELETE, HOME, approve, recipe, run, shell, waiting_request, write
from support.ssh import must_ask
from support.waiting import PATIENCE

pytestmark = pytest.mark.usefixtures("home")
VECTORS = sandbox.SHARED / "age-testkit"
MAKE = "biodctl key create age --for age > recipient; biodctl key show age --format age-identity > identity"


def from_conda(name):
    if not (sandbox.CONDA / "bin" / name).exists():
        pytest.skip(f"needs conda-forge's {name}; install micromamba, and run scripts/dependencies test")
    (sandbox.BIN / "conda").mkdir(exist_ok=True)
    return shutil.copy(sandbox.CONDA / "bin" / name, sandbox.BIN / "conda")


@pytest.fixture(params=["debian", "newer"])
def age(request):
    return "age" if request.param == "debian" else from_conda("age")


def test_a_file_for_the_key_takes_a_touch_and_one_for_someone_else_takes_none(biod, age):
    run(biod, f"{MAKE}; age-keygen -o other; echo mine | {age} -R recipient -r $(age-keygen -y other) > mine")
    run(biod, f"echo theirs | {age} -e -i other > theirs; biodctl key rename age renamed")
    request, result = approve(biod, shell(biod, f"{age} -d -i identity mine"))
    assert (request["program"], request["action"]) == ("age", "decrypt a file with the key renamed")
    assert result.stdout == "mine\n" and "your right index finger" in result.stderr
    assert "no identity matched" in finish(shell(biod, f"{age} -d -i identity theirs")).stderr
    assert biod.events().count("age_decrypted") == 1 and "request_abandoned" not in biod.events()
    must_ask(biod, shell(biod, f"{age} -d -i identity mine"))


def test_encrypting_to_the_identity_needs_no_daemon_and_other_identities_work_once_the_key_has_gone(
    biod, age
):
    run(biod, f"{MAKE}; age-keygen -o other; cat identity other > both")
    biod.stop()
    run(biod, f"echo text | {age} -e -i both > file")
    assert "biod does not answer" in finish(shell(biod, f"{age} -d -i identity file")).stderr
    biod.start()
    assert approve(biod, shell(biod, f"{age} -d -i identity file"))[1].stdout == "text\n"
    assert run(biod, f"{DELETE} age >&2; {age} -d -i both file").stdout == "text\n"


def test_at_a_terminal_the_password_does_and_a_script_that_runs_age_is_named(biod):
    write({"passage": "#!/usr/bin/env bash\nage -d -i identity file | cat\n"})
    run(biod, f"{MAKE}; echo opened | age -R recipient > file; chmod +x passage")
    terminal = biod.on_terminal(f"cd {HOME}; ./passage")
    terminal.expect_exact("[decrypt with your age key] Finger or password: ")
    assert waiting_request(biod)["program"] == "passage"
    terminal.sendline("correct horse")
    terminal.expect(pexpect.EOF)
    assert terminal.before.strip() == "opened"


def test_a_sops_file_opens_after_its_key_has_moved_in(biod):
    sops, keys = from_conda("sops"), ".config/sops/age/keys.txt"
    run(biod, f"mkdir -p .config/sops/age; age-keygen -o {keys}; echo 'token: abc' > plain.yaml")
    run(biod, f"{sops} encrypt --age $(age-keygen -y {keys}) plain.yaml > secret.yaml")
    importing, replacing = (recipe(after, "secrets") for after in ("## age and sops", "Now make a backup"))
    assert "AGE-SECRET-KEY" in run(biod, f"{importing} cat $keys").stdout
    run(biod, f"keys={keys}; {replacing}")
    assert (HOME / keys).read_text().startswith("AGE-PLUGIN-BIOD-1")
    request, result = approve(biod, shell(biod, f"{sops} decrypt secret.yaml"))
    assert (request["program"], result.stdout) == ("sops", "token: abc\n")
    biod.stop()
    assert "systemctl" in finish(shell(biod, f"{sops} decrypt secret.yaml")).stderr


@pytest.mark.parametrize(
    "making, cause",
    [
        ("age-keygen; age-keygen", "2 identities"),
        ("age-keygen | sed '$s/.$//'", "damaged"),
        ("age-keygen | age -a -R recipient", "encrypted"),
        ("cat identity", "a plugin's"),
        ("cat recipient", "a public key"),
    ],
)
def test_what_is_not_one_identity_is_not_imported(biod, making, cause):
    result = finish(shell(biod, f"{MAKE}; ({making}) 2>/dev/null > file; biodctl key import new file"))
    assert result.returncode == 1 and cause in result.stderr and "AGE-SECRET" not in result.stderr


def converse(daemon, orders):
    """Plays age, and returns the plugin's commands."""
    plugin = subprocess.run(
        [*sandbox.as_user("alice"), sandbox.BIN / "age-plugin-biod", "--age-plugin=identity-v1"],
        input=orders + "-> done\n\n" + "-> ok\n\n" * 3000,
        env=daemon.client_environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    return [line[3:] for line in plugin.stdout.splitlines() if line.startswith("-> ") and line != "-> msg"]


def stanza_for(recipient):
    header = sandbox.run("age", "-r", recipient, input=b"", capture_output=True).stdout.split(b"\n")
    return f"{header[1][3:].decode()}\n{header[2].decode()}\n"


def test_many_files_in_one_call_take_one_touch_and_a_malformed_one_spoils_only_itself(biod):
    run(biod, MAKE)
    ours, identity = stanza_for((HOME / "recipient").read_text().strip()), (HOME / "identity").read_text()
    theirs = stanza_for(biod.json("key", "create", "bobs", "--for", "age", by="bob")["age"])
    files = [[theirs, ours, ours], [theirs], ["grease 1\n\n", ours, "X25519 short\n\n"], *[[ours]] * 1000]
    orders = "".join(f"-> recipient-stanza {n} {stanza}" for n, file in enumerate(files) for stanza in file)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(converse, biod, f"-> add-identity {identity}\n-> new-command\nAAAA\n{orders}")
        assert waiting_request(biod)["action"] == "decrypt 1002 files with the key age"
        biod.reader.touch("one")
        answers = call.result()
    assert answers == ["error stanza 2 2", "file-key 0", *(f"file-key {n}" for n in range(3, 1003)), "done"]
    assert biod.events().count("age_decrypted") == 1


def test_malformed_input_gets_the_protocols_error_and_releases_nothing(biod):
    run(biod, MAKE)
    good = f"-> add-identity {(HOME / 'identity').read_text()}\n"
    ours = "-> recipient-stanza 0 " + stanza_for((HOME / "recipient").read_text().strip())
    zeros = base64.b64encode(bytes(32)).decode().rstrip("=")
    for orders, error in {
        good + "-> add-identity AGE-PLUGIN-BIOD-1QQQQQQ\n\n" + ours: "error identity 1",
        good + ours + "-> recipient-stanza x X25519\n\n": "error internal",
        good + ours + f"-> recipient-stanza 0 X25519 {zeros}\n{zeros}\n": "error internal",
        good + ours * 4097: "error internal",
        good + ours + "nonsense\n": "error internal",
    }.items():
        assert converse(biod, orders) == [error, "done"]
    assert "age_decrypted" not in biod.events()


@pytest.mark.skipif(not VECTORS.exists(), reason="needs C2SP's test vectors for age in ../shared/age-testkit")
def test_the_published_vectors_for_x25519(biod, age):
    identities, tried = {}, 0
    for path in sorted(VECTORS.iterdir()):
        head, _, body = path.read_bytes().partition(b"\n\n")
        facts = [line.split(": ", 1) for line in head.decode().splitlines()]
        keys, facts = [value for name, value in facts if name == "identity"], dict(facts)
        if not keys or not all(key.startswith("AGE-SECRET-KEY-1") for key in keys) or "passphrase" in facts:
            continue
        for key in set(keys) - identities.keys():
            write({"key": key})
            name = f"vector{len(identities)}"
            biod.ctl("key", "import", name, HOME / "key", "--reuse", "600", by="alice")
            identities[key] = biod.ctl("key", "show", name, "--format", "age-identity", by="alice").stdout
            run(biod, "echo | age -e -i key > file")
            write({"identity": identities[key]})
            approve(biod, decrypt(biod, age, "identity"))
        write({"identity": "".join(identities[key] for key in keys), "key": "\n".join(keys)})
        (HOME / "file").write_bytes(zlib.decompress(body) if "compressed" in facts else body)
        results = []
        for identity in "identity", "key":
            with decrypt(biod, age, identity, text=False) as process:
                output, errors = process.communicate(timeout=PATIENCE)
            results.append((process.returncode == 0, b"no identity matched" in errors, output))
        # Older versions of age do not pass every vector themselves.
        assert results[0] == results[1], path.name
        if path.name.startswith("x25519") or age != "age":
            assert results[0][:2] == (facts["expect"] == "success", facts["expect"] == "no match"), path.name
            assert not results[0][0] or hashlib.sha256(results[0][2]).hexdigest() == facts["payload"]
        tried += 1
    assert tried > 80


def decrypt(daemon, age, identity, text=True):
    """In this test's own login session, so that a window serves."""
    return subprocess.Popen(
        [*sandbox.as_user("alice"), age, "-d", "-i", identity, "file"],
        env=daemon.client_environment | {"PATH": f"{sandbox.BIN}:/usr/bin"},
        cwd=HOME,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=text,
    )
