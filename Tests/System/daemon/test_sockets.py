"""Varlink as another client speaks it, and clients that misbehave."""

import contextlib
import json
import random
import select

import pytest
import varlink
from support import pam
from support.desktop import finger_login
from support.reader import connect, connect_as
from support.waiting import eventually


@pytest.fixture
def client(biod):
    with varlink.Client(f"unix:{biod.runtime}/biod.sock") as client, client.open("org.biod") as interface:
        yield interface


def test_an_independent_client_reads_the_interface_and_signs(biod, client):
    assert client.GetStatus("alice")["fingers"] == ["right-index-finger"]
    replies = (reply for reply in client.Sign(user="alice", audience="app", nonce="n", _more=True) if reply)
    assert next(replies)["progress"]["event"] == "touch"
    biod.reader.touch("one")
    assert next(replies)["statement"].count(".") == 2


def test_an_independent_client_gets_named_errors(client):
    with pytest.raises(varlink.VarlinkError) as caught:
        client.GetKey("bob", "device")
    assert caught.value.error() == "org.biod.NotEnrolled"


def exchange(daemon, name, message):
    """All that the daemon says in answer, up to closing the connection."""
    with connect(daemon.runtime / name) as connection:
        try:
            connection.sendall(message)
            connection.shutdown(1)
            return connection.makefile("rb").read()
        except ConnectionError:
            return b""


@pytest.mark.parametrize(
    "call, error, parameters",
    [
        ({"method": "org.biod.Nope"}, "MethodNotFound", {"method": "org.biod.Nope"}),
        ({"method": "org.biod.Sign"}, "InvalidParameter", {"parameter": "audience"}),
        (
            {"method": "org.biod.GetStatus", "parameters": {"user": 1}},
            "InvalidParameter",
            {"parameter": "user"},
        ),
        (
            {"method": "org.biod.Enroll", "parameters": {"finger": "toe"}},
            "InvalidParameter",
            {"parameter": "finger"},
        ),
        *[
            ({"method": "org.biod.Deny", "parameters": fields}, "InvalidParameter", {"parameter": ""})
            for fields in ({"id": 1.0}, {"id": 1e18}, {"id": 2**63}, {"note": "\\", "id": -1.0})
        ],
        (
            {"method": "org.biod.Sign", "parameters": {"nonce": '"1.5', "tries": -(2**63)}},
            "InvalidParameter",
            {"parameter": "audience"},
        ),
    ],
)
def test_a_wrong_call_gets_varlinks_own_error(biod, call, error, parameters):
    reply = json.loads(exchange(biod, "biod.sock", json.dumps(call).encode() + b"\0")[:-1])
    assert reply == {"error": "org.varlink.service." + error, "parameters": parameters}


def test_every_declared_method_is_served_and_survives_extreme_values(biod):
    with varlink.Client(f"unix:{biod.runtime}/biod.sock") as client:
        description = client.get_interface("org.biod")
    methods = [name for name, member in description.members.items() if hasattr(member, "in_type")]
    extremes = {
        "user": "nobody",
        "finger": "left-thumb",
        "prints": [],
        "enabled": True,
        "opening": "finger",
        "print": "RlAzAA==",
        "proof": {"tries": -(2**63)},
    }
    extremes |= dict.fromkeys(["reader", "since", "until", "id", "reuse", "seen", "account"], 2**63 - 1)
    extremes |= dict.fromkeys(
        ["key", "name", "value", "audience", "nonce", "reason", "passcode", "keyID", "passphrase"], "\0"
    )
    extremes |= dict.fromkeys(["seed", "newName", "certificate", "recipient", "stanzas"], "\0")
    extremes |= {"names": ["\0"], "seconds": 2**63 - 1, "forProcess": -(2**31)}
    for method in methods:
        own = (
            {"id": "\0"} if method == "DeletePasskey" else {"seen": "\0"} if method == "WaitForChange" else {}
        )
        call = {"method": f"org.biod.{method}", "parameters": extremes | own}
        reply = json.loads(exchange(biod, "biod.sock", json.dumps(call).encode() + b"\0")[:-1])
        assert reply.get("error", "org.biod.").startswith("org.biod."), (method, reply)


@pytest.mark.parametrize("name", ["biod.sock", "pam.sock", "ssh-agent.sock"])
def test_junk_gets_no_answer_and_others_are_served(biod, name):
    dice = random.Random(1)
    junk = [b"", b"\0", b"[" * 100_000 + b"\0", b"\x02\xff\xff" * 1_000_000, b'{"method":"\xff"}\0']
    for message in junk + [dice.randbytes(dice.randrange(1, 300)) for _ in range(200)]:
        assert exchange(biod, name, message) == b""
    biod.ctl("verify", by="alice", touches=["one"])


def test_500_idle_or_stalled_clients_hold_no_login_up_and_are_closed(biod):
    describe = {
        "method": "org.varlink.service.GetInterfaceDescription",
        "parameters": {"interface": "org.biod"},
    }
    # Nothing at all, half a message, and more answers asked for than a socket holds, none of which is read.
    stalls = [(name, b"") for name in ("biod.sock", "pam.sock", "ssh-agent.sock")]
    stalls += [("biod.sock", b'{"method":'), ("pam.sock", b"\2\0"), ("ssh-agent.sock", b"\0\0\1\0\x0d")]
    stalls += [("biod.sock", (json.dumps(describe).encode() + b"\0") * 40)]
    biod.reader.wait_until_closed()
    # This may count the enrolment's own connection, if that has not been closed yet.
    at_rest, stalled = biod.descriptors(), []
    under_way = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info", "finger")
    for count in range(500):
        name, message = stalls[count % len(stalls)]
        stalled.append(connect_as(["alice", "bob", "root"][count % 3], biod.runtime / name))
        stalled[-1].sendall(message)
    eventually(lambda: biod.descriptors() >= at_rest + 500, "the daemon to hold them all")
    biod.reader.touch("one")
    assert under_way.result() == finger_login(biod) == pam.SUCCESS
    biod.ctl("verify", by="alice", touches=["one"])
    hang_ups = select.poll()
    for connection in stalled:
        hang_ups.register(connection, select.POLLHUP)
    eventually(lambda: len(hang_ups.poll(0)) == 500, "the daemon to close them", patience=60, interval=0.1)
    eventually(lambda: biod.descriptors() <= at_rest, "the daemon to be at rest")
    for connection in stalled:
        connection.close()


def test_one_user_flooding_every_socket_does_not_keep_another_from_logging_in(biod):
    biod.set_passcode()
    biod.set_passcode("bob")
    guess = {"method": "org.biod.Verify", "parameters": {"proof": {"passcode": "271828"}}}
    messages = {
        "biod.sock": json.dumps(guess).encode() + b"\0",
        "ssh-agent.sock": b"\0\0\0\1\x0b" * 1000,
        "pam.sock": b"\2",
    }
    flood = [
        (connect_as("bob", biod.runtime / name), messages[name]) for name in messages for _ in range(200)
    ]
    for connection, message in flood:
        with contextlib.suppress(ConnectionError):
            connection.send(message)
    assert pam.Login(biod, pam.alone(biod)).expect("prompt").type("271828").result() == pam.SUCCESS
    # Alice's passcode did not wait for all of bob's.
    assert [event["user"] for event in biod.json("audit", "--type", "login_succeeded")].index("alice") < 64
    for connection, _ in flood:
        connection.close()


def test_sockets_from_systemd_are_served_and_left_in_place(make_daemon):
    daemon = make_daemon("device")
    daemon.runtime.mkdir()
    names = "biod.sock", "pam.sock", "ssh-agent.sock"
    daemon.wrapper = ["systemd-socket-activate", *[f"--listen={daemon.runtime / name}" for name in names]]
    daemon.wrapper += [f"--setenv={name}" for name in daemon.environment]
    daemon.start().enroll()
    assert finger_login(daemon) == pam.SUCCESS
    daemon.stop()
    assert {path.name for path in daemon.runtime.iterdir()} == set(names)
