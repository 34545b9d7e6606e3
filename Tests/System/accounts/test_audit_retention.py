"""What the audit log forgets: a deleted account's details, and old entries."""

import pytest
from support.server import EMAIL, Device
from support.waiting import eventually

DAY = 86400


@pytest.mark.parametrize("deleter", ["owner", "operator"])
def test_deleting_an_account_erases_its_details_and_the_chain_still_verifies(make_server, database, deleter):
    server = make_server(database).configure("trusted-proxies = 127.0.0.1").start()
    server.stranger()
    server.http.headers["X-Forwarded-For"] = "192.0.2.7"
    session = server.register()
    Device(server, session)
    for _ in range(6):
        server.request("POST", "/v1/sign-in/password", {"email": EMAIL, "password": "Wrong"})
        server.request("POST", "/v1/links", {"email": EMAIL, "purpose": "link"})
    link, before = server.mailed_token(purpose="link"), server.audit()
    [(key,)] = server.sql(
        """SELECT box FROM sealed WHERE kind = 'audit' AND "user" = ?""", session["user"]["id"]
    )
    if deleter == "owner":
        server.call("DELETE", "account", session=session)
    else:
        server.operate("account", "delete", EMAIL, "--yes")
    assert not any(key in path.read_bytes() for path in server.state.glob("accounts.db*"))
    server.call("POST", "sign-in/link", {"token": link}, refused="invalid-link")
    del server.http.headers["X-Forwarded-For"]
    server.sign_in(refused="too-many-attempts")
    server.call("POST", "links", {"email": EMAIL, "purpose": "link"}, refused="too-many-attempts")
    for _ in range(2):
        after = server.audit()
        for text in EMAIL, "192.0.2.7", "Front desk":
            assert text in str(before) and text not in str(after)
        assert [event["type"] for event in after[: len(before)]] == [event["type"] for event in before]
        assert after[:3] == before[:3] and "intact" in server.operate("audit", "verify").stdout
        server.operate("rotate-master-key")


@pytest.mark.parametrize("edit", ["DELETE FROM sealed", "UPDATE sealed SET box = substr(box, 2)"])
def test_details_that_were_erased_with_no_deletion_show(server, edit):
    server.register(password=None)
    server.sql(edit + " WHERE kind = 'audit'")
    assert "removed or altered" in server.operate("audit", "verify", expect=1).stderr


def let_days_pass(server, clock, days):
    clock.move(days * DAY)
    Device(server, server.register(f"day{clock.offset}@example.com", password=None))


def test_entries_are_kept_for_a_year_and_then_pruned_and_only_that_cut_is_intact(server, clock):
    server.stranger()
    first = server.audit()
    let_days_pass(server, clock, 364)
    eventually(lambda: "session_expired" in server.events(), "the upkeep", interval=0.2)
    assert "Removed 0" in server.operate("audit", "prune").stdout
    kept = server.audit()[len(first) :]
    assert server.audit()[: len(first)] == first
    clock.move(2 * DAY)
    server.operate("audit", "prune")
    assert "audit_pruned" in server.events()
    for _ in range(2):
        assert server.audit()[: len(kept)] == kept and "intact" in server.operate("audit", "verify").stdout
        server.operate("rotate-master-key")
    server.sql("DELETE FROM audit WHERE id = ?", kept[0]["id"])
    assert f"altered at entry {kept[0]['id']}" in server.operate("audit", "verify", expect=1).stderr


def test_an_entry_that_is_made_to_look_old_is_not_pruned_and_a_pruned_break_is_recorded(
    make_server, database, clock
):
    server = make_server(database).configure("audit-days = 2").start()
    server.stranger()
    let_days_pass(server, clock, 2)
    newer = server.audit()[3]["id"]
    server.sql("UPDATE audit SET time = 1 WHERE id = 1 OR id >= ?", newer)
    clock.move(DAY)
    server.operate("audit", "prune")
    assert "audit_pruned" in server.events()
    assert server.sql("SELECT min(id) FROM audit") == [(newer,)]
    assert server.audit("--type", "security_alert_tampering")[0]["detail"] == "pruned audit entries 1 to 3"
