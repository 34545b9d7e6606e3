"""Named keys and secrets, and what their policies ask."""

import base64
import random
import subprocess

import jwt
import pytest
from support import sandbox
from support.desktop import ENROLL, named_error

PASSCODE, PASSWORD = "271828\n", "correct horse\n"


def store(daemon, name="mail", value="hunter2", *words, **options):
    return daemon.ctl("secret", "set", name, *words, by="alice", input=value, **options)


def read(daemon, name="mail", *words, **options):
    return daemon.ctl("secret", "get", name, *words, by="alice", **options)


def sign(daemon, key, *words, **options):
    return daemon.ctl("sign", "--key", key, "--audience", "app", *words, "n", by="alice", **options)


@pytest.mark.parametrize("size", [0, 1, pytest.param(1 << 20, marks=pytest.mark.release_build)])
def test_a_secret_comes_back_byte_for_byte(fresh, size):
    value = random.Random(size).randbytes(size)
    command = [*sandbox.as_user("alice"), sandbox.BIN / "biodctl", "secret"]
    options = {"env": fresh.client_environment, "capture_output": True}
    sandbox.run(*command, "set", "caf\u00e9/a b", "--policy", "open", "--allow-empty", input=value, **options)
    fresh.restart()
    assert sandbox.run(*command, "get", "caf\u00e9/a b", **options).stdout == value
    too_big = subprocess.run([*command, "set", "big"], input=bytes((1 << 20) + 1), **options)
    assert (too_big.returncode, b"1 MiB at most" in too_big.stderr) == (2, True)


@pytest.mark.parametrize(
    "policy, released_by",
    [("owner", {"finger", "passcode", "password"}), ("finger", {"finger"})],
)
def test_a_policy_says_what_releases_an_item(biod, policy, released_by):
    biod.set_passcode()
    store(biod, "mail", "hunter2", "--policy", policy)
    jwk = biod.json("key", "create", "bank", "--policy", policy, by="alice")["jwk"]
    for method, typed in ("finger", ""), ("passcode", PASSCODE), ("password", PASSWORD):
        options = {"input": typed, "touches": ["one"], "expect": int(method not in released_by)}
        value = read(biod, "mail", "--with", method, **options).stdout
        statement = sign(biod, "bank", "--with", method, **options).stdout.strip()
        if method in released_by:
            claims = jwt.decode(statement, jwt.PyJWK(jwk).key, algorithms=["EdDSA"], audience="app")
            assert (value, claims["nonce"]) == ("hunter2", "n")
        else:
            assert (value, statement) == ("", "")
    assert read(biod, "mail", "--with", "finger", touches=["stranger"] * 3, expect=1).stdout == ""


def test_a_new_finger_is_asked_about_and_ends_finger_items_for_good(biod):
    store(biod, "vault", "x", "--policy", "finger")
    store(biod)
    biod.ctl("key", "create", "bank", "--policy", "finger", by="alice")
    refused = biod.ctl("enroll", "left-thumb", "--user", "alice", expect=1)
    assert "key bank, secret vault" in refused.stderr and "--yes" in refused.stderr
    assert read(biod, "vault", touches=["one"]).stdout == "x"
    biod.ctl("enroll", "right-index", "--yes", "--user", "alice", touches=["two"] * 9)
    biod.ctl("delete", "right-index", "--user", "alice")
    biod.enroll()  # The very finger, under the very name.
    assert "invalidated when a finger was enrolled" in read(biod, "vault", touches=["one"], expect=1).stderr
    assert "invalidated when a finger was enrolled" in sign(biod, "bank", touches=["one"], expect=1).stderr
    assert [(item["name"], item["usable"]) for item in biod.json("secret", "list", by="alice")] == [
        ("mail", True),
        ("vault", False),
    ]
    assert read(biod, touches=["one"]).stdout == "hunter2"


def test_an_enrolment_that_fails_invalidates_nothing(biod):
    store(biod, "vault", "x", "--policy", "finger")
    biod.ctl("enroll", "left-thumb", "--yes", "--user", "alice", touches=["one"], expect=1)
    assert read(biod, "vault", touches=["one"]).stdout == "x"


def change_fingers(client, daemon, change):
    if change == "EnrollStart":
        assert client.enroll(daemon.reader, "left-thumb", "two")[-1] == "enroll-completed"
    else:
        client.call(*change.split(" "))


BUS_CHANGES = [
    "EnrollStart",
    "DeleteEnrolledFinger right-index-finger",
    "DeleteEnrolledFingers2",
    "DeleteEnrolledFingers ",
]


@pytest.mark.parametrize("change", BUS_CHANGES)
def test_a_change_from_the_desktop_ends_finger_items_only_after_a_prompt_that_says_so(
    make_daemon, desktop, change
):
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    store(daemon, "vault", "x", "--policy", "finger")
    client = desktop.client()
    client.call("Claim", "alice")
    change = change.replace("Fingers ", "Fingers alice")
    with named_error("PermissionDenied", "secret vault"):  # polkit lets root through with no prompt.
        change_fingers(client, daemon, change)
    assert read(daemon, "vault", touches=["one"]).stdout == "x"
    desktop.polkit.prompt_for(ENROLL)
    desktop.polkit.mock("ClearCalls")
    change_fingers(client, daemon, change)
    assert "invalidated" in read(daemon, "vault", expect=1).stderr
    assert "secret vault" in str(desktop.polkit.mock("GetCalls"))


@pytest.mark.parametrize("command", ["biodctl delete right-index", "fprintd-delete alice"])
def test_deleting_the_last_finger_names_the_items_and_asks(biod, command):
    biod.enroll(name="left-thumb", finger="two")
    store(biod, "vault", "x", "--policy", "finger")
    biod.ctl("delete", "left-thumb", "--user", "alice")
    unattended = biod.on_terminal(f"echo correct horse | {command}")
    unattended.expect("secret vault.*add --yes")
    for answer, said in ("n", "Nothing was changed"), ("y", "Password"):
        assert read(biod, "vault", touches=["one"]).stdout == "x"
        terminal = biod.on_terminal(command)
        terminal.expect(r"Deleting the last finger .* secret vault.*\[y/N\]")
        terminal.sendline(answer)
        terminal.expect(said)
    terminal.sendline("correct horse")
    terminal.expect("(?i)deleted")
    assert [item["usable"] for item in biod.json("secret", "list", by="alice")] == [False]


def test_a_failed_command_in_a_pipe_does_not_empty_a_secret(fresh):
    store(fresh, "mail", "hunter2", "--policy", "open")
    assert "--allow-empty" in store(fresh, "mail", "", expect=2).stderr
    assert read(fresh).stdout == "hunter2"
    store(fresh, "mail", "", "--allow-empty")
    assert read(fresh).stdout == ""


def test_a_secret_is_typed_unseen_even_after_ctrl_z(fresh):
    shell = fresh.on_terminal("PS1='ready> ' exec sh -i")
    shell.expect_exact("ready> ")
    shell.sendline("biodctl secret set mail --policy open")
    shell.expect_exact("Secret: ")
    shell.sendcontrol("z")
    shell.expect_exact("ready> ")
    assert shell.getecho()
    shell.sendline("fg")
    assert shell.waitnoecho()
    shell.sendline("hunter2")
    shell.expect_exact("Stored")
    assert "hunter2" not in shell.before and read(fresh).stdout == "hunter2"


@pytest.mark.parametrize("pasted", ["one\necho ran $((6*7))\n", "one\necho ran $((6*7))", "x" * 1500 + "\n"])
def test_a_paste_that_is_not_one_short_line_is_refused_and_never_reaches_the_shell(fresh, pasted):
    shell = fresh.on_terminal("PS1='ready> ' exec sh -i")
    shell.expect_exact("ready> ")
    shell.sendline("biodctl secret set mail --policy open")
    shell.expect_exact("Secret: ")
    shell.send(pasted)
    shell.expect("file or a pipe. Nothing was stored.\\s+ready> ")
    shell.sendline("echo done $((6*7))")
    shell.expect_exact("done 42")
    assert "ran" not in shell.before and "xx" not in shell.before
    assert fresh.json("secret", "list", by="alice") == []


def test_overwriting_takes_what_reading_takes_and_keeps_the_policy(biod):
    store(biod, "vault", "old", "--policy", "finger")
    store(biod, "vault", "new", "--policy", "open", touches=["stranger"] * 3, expect=1)
    assert read(biod, "vault", touches=["one"]).stdout == "old"
    store(biod, "vault", "new", touches=["one"])
    assert biod.json("secret", "list", by="alice") == [
        {"name": "vault", "policy": "finger", "reuse": 0, "usable": True}
    ]
    assert read(biod, "vault", touches=["one"]).stdout == "new"


def test_the_password_for_overwriting_comes_from_the_terminal(fresh):
    store(fresh)
    terminal = fresh.on_terminal("printf new | biodctl secret set mail")
    terminal.expect_exact("Password: ")
    terminal.sendline("correct horse")
    terminal.expect_exact("Stored")
    assert read(fresh, "mail", "--with", "password", input=PASSWORD).stdout == "new"


@pytest.mark.parametrize("kind, making", [("secret", "set"), ("key", "create")])
def test_deleting_takes_what_using_takes_or_the_password(biod, kind, making):
    biod.set_passcode()
    for method, typed, expect in ("passcode", PASSCODE, 1), ("password", PASSWORD, 0):
        if expect:
            biod.ctl(kind, making, "item", "--policy", "finger", by="alice", input="x")
        biod.ctl(kind, "delete", "item", "--with", method, by="alice", input=typed, expect=expect)
        assert ("item" in biod.ctl(kind, "list", by="alice").stdout) == bool(expect)


@pytest.mark.parametrize(
    "line, status, remedy",
    [
        ("key delete device", 1, "cannot be"),
        ("key create device --reuse 60", 1, "cannot be"),
        ("key create bank", 1, "already"),
        ("key create k --policy open", 2, "owner, finger"),
        ("key create k --reuse 28801", 2, "28800 seconds"),
        ("key create k --for luck", 2, "challenge, ssh"),
        ("key create \x1b[2J", 2, "plain text"),
        (f"secret set {'n' * 129}", 2, "128 bytes"),
        ("secret get nothing", 1, "secret list"),
        ("secret delete nothing", 1, "secret list"),
        ("sign --key github --audience a n", 1, "is for ssh"),
    ],
)
def test_what_cannot_be_is_refused_before_anyone_is_asked(biod, line, status, remedy):
    biod.ctl("key", "create", "bank", by="alice")
    biod.ctl("key", "create", "github", "--for", "ssh", by="alice")
    refused = biod.ctl(*line.split(), by="alice", input="x", expect=status)
    assert (remedy in refused.stderr, "fingerprint reader" in refused.stderr) == (True, False)


def test_one_user_has_no_sight_of_anothers_items(biod):
    store(biod, "mail", "hunter2", "--policy", "open")
    assert biod.json("secret", "list", by="bob") == biod.json("key", "list", by="bob") == []
    assert biod.ctl("secret", "get", "mail", by="bob", expect=1).stdout == ""
    assert biod.ctl("secret", "get", "mail", "--user", "alice", by="bob", expect=1).stdout == ""


def test_a_weaker_label_does_not_open_a_secret_and_the_password_removes_it(biod):
    store(biod)
    store(biod, "token", "x", "--policy", "open")
    biod.sql(
        "REPLACE INTO sealed SELECT user, uid, kind, 'mail', box FROM sealed"
        " WHERE kind = 'secret' AND name = 'token'"
    )
    assert "altered" in read(biod, expect=1).stderr
    assert "security_alert_tampering" in biod.events()
    biod.ctl("secret", "delete", "mail", "--with", "password", by="alice", input=PASSWORD)


def test_the_remedy_for_an_altered_secret_spares_the_rest_whatever_its_name(biod):
    store(biod, "device")
    biod.sql("UPDATE sealed SET box = x'00' WHERE kind = 'secret'")
    assert "Run: biodctl secret delete" in read(biod, "device", expect=1).stderr


@pytest.mark.release_build
def test_there_is_a_limit_to_what_one_user_keeps(fresh):
    with fresh.varlink() as call:
        for index in range(256):
            assert "error" not in call("CreateKey", user="alice", key=str(index))
        assert call("CreateKey", user="alice", key="more")["error"] == "org.biod.LimitReached"
        value = base64.b64encode(bytes(1 << 20)).decode()
        errors = [
            call("SetSecret", user="alice", name=str(n), policy="open", value=value).get("error")
            for n in range(256)
        ]
        assert errors == [None] * 255 + ["org.biod.LimitReached"]
        call("DeleteSecret", user="alice", name="0")
        assert "error" not in call("SetSecret", user="alice", name="again", value=value)
        assert "error" not in call("SetSecret", user="bob", name="his", value=value)


def test_a_long_list_comes_whole_and_open_secrets_do_not_flood_the_log(fresh):
    names = [f"{index:04}" for index in range(450)]
    with fresh.varlink() as call:
        for name in names:
            call("SetSecret", user="alice", name=name, policy="open", value="")
    assert [item["name"] for item in fresh.json("secret", "list", by="alice")] == names
    assert len(fresh.events()) == 100


@pytest.mark.parametrize(
    "text", ['","amr":["pwd"],"x":"', "back\\slash\\", "tab\tand\nline", "é/\u2028🙂\x7f"]
)
def test_any_audience_and_nonce_come_back_from_a_statement_as_they_were(biod, text):
    key = jwt.PyJWK(biod.json("key", "show", "device", "--user", "alice")).key
    statement = biod.ctl("sign", "--audience", text, "--user", "alice", text, touches=["one"]).stdout.strip()
    claims = jwt.decode(statement, key, algorithms=["EdDSA"], audience=text)
    assert (claims["nonce"], claims["amr"]) == (text, ["fpt"])
    assert sorted(claims) == ["amr", "aud", "exp", "iat", "nonce"]
