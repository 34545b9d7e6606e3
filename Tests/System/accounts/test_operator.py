"""The operator finds accounts, and takes them elsewhere."""

import json
import shutil

import pytest
from support import sandbox
from support.browser import Visitor, user_of
from support.passkeys import Passkey
from support.server import EMAIL, PASSWORD, Device, signed_in_again


def report(server, *words):
    return json.loads(server.operate("account", *words, "--json").stdout)


@pytest.fixture
def second(make_server, database, request):
    """A server, not yet started, on another database of the same engine."""
    return make_server(database and request.getfixturevalue("postgres").new_database())


def test_an_account_is_found_by_part_of_its_name_or_email_and_shown_without_secrets(server):
    device = Device(server, session := server.register())
    server.stranger()
    for text in " ADA ex", "ada@", session["user"]["id"][:13]:
        assert [found["id"] for found in report(server, "find", text)] == [session["user"]["id"]]
    assert report(server, "find", "nobody") == []
    shown = report(server, "show", EMAIL)
    assert (shown["devices"][0]["id"], len(shown["sessions"])) == (device.id, 1) and "argon" not in str(shown)
    assert "Front desk" in server.operate("account", "show", EMAIL).stdout
    server.operate("account", "show", "nobody@example.com", expect=1)


def test_the_open_invitations_are_listed(make_server, database, clock):
    server = make_server(database).configure("registration = invitation").start()
    server.operate("account", "invite", "late@example.com")
    clock.move(7 * 86400)
    for name in "open", "open", "used", "withdrawn":
        server.operate("account", "invite", f"{name}@example.com")
    server.register("", password=None, token=server.mailed_token("used@example.com", "join"))
    server.operate("account", "invite", "withdrawn@example.com", "--withdraw")
    assert [invitation["email"] for invitation in report(server, "invitations")] == ["open@example.com"]


def test_exported_accounts_sign_in_elsewhere_in_every_way(make_server, database, second, scripted, folder):
    first = make_server(database).configure(scripted.settings("staff")).start()
    session, staff = first.register_verified(), {"start": "/auth/staff", "sub": "grace"}
    device, passkey, grace = (
        Device(first, session),
        Passkey(first).add(session),
        user_of(first, scripted, **staff),
    )
    first.operate("account", "lock", first.stranger()["user"]["id"])
    first.operate("account", "export", file := folder / "accounts.jsonl")
    first.operate("account", "export", file, expect=1)
    assert file.stat().st_mode & 0o077 == 0
    second.configure(scripted.settings("staff")).start()
    assert report(second, "import", file) == {"imported": 3, "present": 0}
    assert report(second, "import", file) == {"imported": 0, "present": 3}
    second.operate("account", "export", folder / "again.jsonl")
    assert (folder / "again.jsonl").read_text() == file.read_text()
    device.server = passkey.server = second
    for again in second.sign_in(), device.sign_in(), passkey.sign_in():
        assert second.check(again) == signed_in_again(first.check(session))
    assert user_of(second, scripted, **staff) == signed_in_again(grace)


def test_show_tells_of_a_wait_after_wrong_passwords(server):
    server.register()
    for _ in range(5):
        assert "passwordWait" not in report(server, "show", EMAIL)
        server.sign_in(password="Wrong", refused="invalid-credentials")
    assert "account unlock ends it" in server.operate("account", "show", EMAIL).stdout


def test_a_file_with_one_wrong_line_imports_nothing_and_names_it(server, folder):
    server.stranger()
    file, good = folder / "accounts.jsonl", json.dumps({"email": " Ada@Example.com", "verified": True})
    costly = "$argon2id$v=19$m=4194304,t=2,p=1$" + "A" * 22 + "$" + "A" * 43
    for wrong, said in [
        ("[", "JSON object"),
        ({"email": 7}, "email"),
        ({"email": "a@example.org", "email_verified": True}, "no field email_verified"),
        ('{"email": "a@example.org", "name": "Zoë"}', "UTF-8"),
        ({"email": "nobody"}, "valid email"),
        ({"email": EMAIL}, "earlier line"),
        ({"id": "server"}, "UUID"),
        ({"id": "0" * 36, "email": "eve@example.com"}, "another account"),
        ({"email": "a@example.org", "passwordHash": costly}, "Argon2id"),
        ({"email": "a@example.org", "devices": [{}]}, "devices"),
    ]:
        file.write_text(f"{good}\n\n{wrong if isinstance(wrong, str) else json.dumps(wrong)}\n", "latin-1")
        refusal = server.operate(
            "account", "import", file, expect=1 if said == "another account" else 2
        ).stderr
        assert f"{file}:3: " in refusal and said in refusal and len(report(server, "list")) == 1
    file.write_bytes(f"\ufeff{good}\r\n".encode())
    assert [report(server, "import", file)["imported"] for _ in range(2)] == [1, 0]
    server.use_link("reset")


@pytest.mark.parametrize("is_told", [False, True])
def test_the_present_key_restores_an_older_backup(server, second, folder, is_told):
    session = server.register()
    (revoked,) = server.request("GET", "/.well-known/jwks.json").json()["keys"]
    server.operate("backup", folder / "backup")
    old = (folder / "backup/master.key").read_bytes()
    for _ in range(2):
        server.operate("rotate-master-key")
    second.state = folder / "backup"
    shutil.copy(server.state / "master.key", second.state)
    if server.database:
        sandbox.run("pg_restore", "--dbname", second.database, folder / "backup/accounts.pgdump")
        assert "adopt-backup" in second.operate("--listen", "127.0.0.1:0", expect=3).stderr
    if is_told or server.database:
        assert json.loads(second.operate("adopt-backup", "--json").stdout)["adopted"]
    assert second.start().check(session) and second.sign_in()
    assert revoked not in second.request("GET", "/.well-known/jwks.json").json()["keys"]
    assert not json.loads(second.operate("adopt-backup", "--json").stdout)["adopted"]
    second.operate("audit", "verify")
    second.stop()
    (second.state / "master.key").write_bytes(old)
    second.operate("adopt-backup", expect=3)


def test_a_person_deletes_their_own_account_from_the_pages_after_a_recent_sign_in(server, clock):
    server.register()
    visitor = Visitor(server)
    visitor.post("/sign-in", email=EMAIL, password=PASSWORD)
    for _ in range(2):
        clock.move(151)
        assert 'href="/account/delete"' in visitor.get("/account").text
    assert visitor.post("/account/delete").headers["Location"] == "/sign-in?notice=recent"
    visitor.post("/sign-in", email=EMAIL, password=PASSWORD)
    assert "cannot be undone" in visitor.get("/account/delete").text and report(server, "list")
    assert "has been deleted" in visitor.get(visitor.post("/account/delete").headers["Location"]).text
    assert report(server, "list") == []
