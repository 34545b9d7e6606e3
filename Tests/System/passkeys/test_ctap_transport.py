"""Wrong reports and wrong CBOR on ctap.sock, and whose the virtual device is."""

import pwd
import random
import select
import struct
from contextlib import closing

import pytest
from fido2 import cbor
from support import sandbox
from support.ctap import KEEP_ALIVE, Key, Plug, Site
from support.waiting import eventually

PING, INIT, CBOR, CANCEL, ERROR, BROADCAST = 0x81, 0x86, 0x90, 0x91, 0xBF, 0xFFFFFFFF
REGISTRATION = {
    1: bytes(32),
    2: {"id": "example.org"},
    3: {"id": b"1"},
    4: [{"alg": -7, "type": "public-key"}],
}
PROBE = b"\2" + cbor.encode({1: "example.org", 2: bytes(32), 5: {"up": False}})


def blink(site):
    return b"\1" + cbor.encode(REGISTRATION | {2: {"id": site}})


class Raw:
    def __init__(self, connection):
        self.connection = connection
        self.channel = self.open()

    def open(self):
        self.begin(INIT, b"12345678", BROADCAST)
        return int.from_bytes(self.hear()[2][8:12])

    def begin(self, command, body=b"", channel=None, length=None):
        head = struct.pack(">IBH", self.channel if channel is None else channel, command, length or len(body))
        self.connection.send((head + body[:57]).ljust(64, b"\0"))

    def more(self, number, body=b"", channel=None):
        self.connection.send((struct.pack(">IB", channel or self.channel, number) + body).ljust(64, b"\0"))

    def send(self, command, body):
        self.begin(command, body)
        for number, start in enumerate(range(57, len(body), 59)):
            self.more(number, body[start : start + 59])

    def hear(self, skipping=KEEP_ALIVE):
        while (report := self.connection.recv(64))[4] == skipping:
            pass
        channel, command, length = struct.unpack(">IBH", report[:7])
        body = report[7:]
        while len(body) < length:
            body += self.connection.recv(64)[5:]
        return channel, command, body[:length]

    def fault(self):
        _, command, body = self.hear()
        assert command == ERROR, body
        return body[0]

    def status(self, request):
        self.send(CBOR, request)
        return self.hear()[2][0]


@pytest.fixture
def raw(biod):
    with Plug(biod) as connection:
        yield Raw(connection)


def test_the_longest_message_comes_back_whole(raw):
    body = random.Random(1).randbytes(7609)
    raw.send(PING, body)
    assert raw.hear() == (raw.channel, PING, body)


def test_each_wrong_report_gets_its_error(raw):
    for send, fault in [
        (lambda: raw.begin(0x83, b"U2F"), 0x01),
        (lambda: raw.begin(CBOR), 0x03),
        (lambda: raw.begin(PING, length=7610), 0x03),
        (lambda: raw.begin(INIT, b"short"), 0x03),
        (lambda: raw.connection.send(b"\0\0\0\1\x81"), 0x03),
        (lambda: (raw.begin(PING, length=200), raw.more(1)), 0x04),
        (lambda: (raw.begin(PING, length=200), raw.begin(PING)), 0x04),
        (lambda: raw.begin(PING, length=200), 0x05),
        (lambda: raw.begin(PING, channel=0), 0x0B),
        (lambda: raw.begin(PING, channel=77), 0x0B),
        (lambda: raw.begin(PING, channel=BROADCAST), 0x0B),
    ]:
        send()
        assert raw.fault() == fault
    raw.more(0)
    raw.begin(CANCEL)
    raw.begin(PING, b"still there")
    assert raw.hear()[2] == b"still there"


@pytest.mark.parametrize("ending", [CANCEL, INIT])
def test_while_one_channel_waits_another_is_busy_and_another_connection_is_served(biod, raw, ending):
    raw.send(CBOR, b"\1" + cbor.encode(REGISTRATION))
    assert raw.hear(skipping=None) == (raw.channel, KEEP_ALIVE, b"\2")
    other = raw.open()
    raw.begin(CANCEL, channel=other)
    raw.begin(PING, channel=other)
    assert raw.fault() == 0x06
    with Plug(biod) as second:
        assert Raw(second).status(b"\4") == 0
    eventually(biod.reader.is_open)
    raw.begin(ending, b"12345678")
    assert raw.hear()[1:] == (CBOR, b"\x2d") if ending == CANCEL else raw.hear()[1] == INIT
    biod.reader.wait_until_closed()
    assert raw.status(b"\4") == 0


def test_a_request_that_goes_on_lets_other_channels_be_served_and_is_still_answered(biod, raw):
    first = raw.channel
    raw.send(CBOR, b"\1" + cbor.encode(REGISTRATION))
    raw.channel = raw.open()
    eventually(lambda: raw.status(b"\4") == 0, "the first request to be set aside")
    raw.begin(PING, channel=first)
    assert raw.fault() == 0x06
    biod.reader.touch("one")
    channel, _, body = raw.hear()
    assert (channel, body[0]) == (first, 0)


def test_a_request_that_ends_beside_another_channels_miss_leaves_that_as_it_is(biod, raw):
    first = raw.channel
    raw.send(CBOR, b"\1" + cbor.encode(REGISTRATION))
    raw.channel = raw.open()
    eventually(lambda: raw.status(PROBE) == 0x2E, "the first request to be set aside")
    raw.begin(CANCEL, channel=first)
    assert raw.hear() == (first, CBOR, b"\x2d")
    assert raw.status(blink("make.me.blink")) == 0x2F


def test_each_wrong_request_gets_its_error(raw):
    def registration(changes):
        return b"\1" + cbor.encode(
            {key: value for key, value in (REGISTRATION | changes).items() if value is not None}
        )

    whole = registration({})
    for request, status in [
        (b"\x55", 0x01),
        (b"\1", 0x14),
        (whole[:-1], 0x12),
        (whole + b"\0", 0x12),
        (b"\2\xa2\2\x40\1\x61a", 0x12),  # Keys out of order.
        (b"\2\xa2\1\x61a\1\x61a", 0x12),  # A key twice.
        (b"\2\xa1\x18\1\x61a", 0x12),  # A longer head than needed.
        (b"\2\xa1\1\x61\xff", 0x12),  # Not UTF-8.
        (b"\2\xbf\xff", 0x12),
        (b"\2\xc1\xa0", 0x12),
        (b"\2\xbb" + b"\xff" * 8, 0x12),
        (b"\2\xbb\x80" + bytes(7), 0x12),
        (b"\2\x9b" + b"\x7f" * 8, 0x12),
        (b"\2\x5b" + b"\xff" * 8, 0x12),
        (b"\2" + b"\x81" * 7000 + b"\0", 0x12),
        (registration({6: {"x": [[[1]]]}}), 0x12),
        (b"\1\x80", 0x11),
        (registration({1: "text"}), 0x11),
        (registration({2: None}), 0x14),
        (registration({2: {"id": "a" * 256}}), 0x03),
        (registration({3: {"id": bytes(65)}}), 0x03),
        (registration({4: [{"alg": -257, "type": "public-key"}]}), 0x26),
        (registration({7: {"up": False}}), 0x2C),
        (registration({8: bytes(32)}), 0x14),
        (registration({8: bytes(32), 9: 3}), 0x02),
        (registration({8: bytes(32), 9: 2}), 0x33),
        (b"\6" + cbor.encode({1: 2, 2: 3}), 0x3E),
        (b"\6" + cbor.encode({1: 2, 2: 6, 3: {-2: bytes(32), -3: bytes(32)}, 9: 1}), 0x02),
        (b"\x08", 0x30),
        (b"\x0a" + cbor.encode({1: 1}), 0x36),
        (b"\x0a" + cbor.encode({1: 3}), 0x30),
    ]:
        assert raw.status(request) == status, request[:60]


def test_no_damaged_request_ends_the_daemon(biod):
    """Bob has no finger, so nothing waits."""
    dice = random.Random(2)
    seeds = [
        b"\1" + cbor.encode(REGISTRATION),
        b"\2" + cbor.encode({1: "a", 2: b"", 4: {"hmac-secret": {2: b"", 3: b""}}}),
    ]
    with Plug(biod, "bob") as connection:
        raw = Raw(connection)
        for _ in range(1500):
            request = bytearray(dice.choice(seeds))
            for _ in range(dice.randrange(1, 4)):
                request[dice.randrange(1, len(request))] = dice.randrange(256)
            assert raw.status(bytes(request)) != 0


class TestTheDevice:
    """The test plays biod-uhid."""

    @pytest.fixture
    def logind(self, make_desktop):
        self.desktop = make_desktop(logind=True)
        self.roots = self.desktop.logind.add_session("root")
        return self.desktop.logind

    @pytest.fixture
    def fresh(self, logind, make_daemon):
        return self.desktop.attach(make_daemon("device")).start()

    def helper(self, daemon, user="root"):
        return Plug(daemon, user, "uhid.sock")

    def owner(self, helper):
        return pwd.getpwuid(int.from_bytes(helper.recv(64)[:4])).pw_name

    def test_it_is_the_active_users_once_they_can_answer_and_goes_at_a_switch(self, logind, biod):
        for user in "alice", "bob":
            biod.ctl("passkey", "enable", by=user)
        with self.helper(biod) as helper:
            bobs = logind.add_session("bob")
            logind.add_session("alice", active=False)
            biod.status()
            assert not select.select([helper], [], [], 0)[0]
            biod.set_passcode("bob")
            assert self.owner(helper) == "bob"
            logind.update(bobs, Active=False)
            assert helper.recv(64) == b""

    def test_it_serves_that_users_passkeys_and_goes_with_their_last_finger(self, logind, biod):
        biod.ctl("passkey", "enable", by="alice")
        logind.add_session("alice")
        with self.helper(biod) as helper:
            assert self.owner(helper) == "alice"
            Site(Key(biod, connection=helper)).register()
            assert len(biod.passkeys()) == 1
            biod.ctl("delete", "right-index", "--user", "alice")
            assert helper.recv(64) == b""

    def test_it_is_there_only_between_enable_and_disable(self, logind, biod):
        logind.add_session("alice")
        with self.helper(biod) as helper:
            with closing(Key(biod)) as key:
                Site(key).register()
            assert not select.select([helper], [], [], 0)[0]
            biod.ctl("passkey", "enable", by="alice")
            assert self.owner(helper) == "alice"
            biod.ctl("passkey", "disable", by="alice")
            assert helper.recv(64) == b""

    def test_at_a_locked_seat_it_answers_at_once_as_a_key_with_no_passkeys(self, logind, biod):
        logind.update(logind.add_session("alice", active=False), LockedHint=True)
        session = logind.add_session("alice")
        biod.ctl("passkey", "enable", by="alice")
        sign_in = {1: "example.org", 2: bytes(32)}
        with self.helper(biod) as helper:
            self.owner(helper)
            Site(Key(biod, connection=helper)).register()
            logind.update(session, LockedHint=True)
            biod.status()  # It asks logind, whose signal comes before its answer.
            raw = Raw(helper)
            requests = [
                b"\4",
                PROBE,
                b"\2" + cbor.encode(sign_in),
                b"\1" + cbor.encode(REGISTRATION),
                b"\x0b",
            ]
            assert [raw.status(request) for request in requests] == [0, 0x2E, 0x22, 0x2F, 0x2F]
            assert raw.status(PROBE) == 0x2E
            raw.send(CBOR, blink(".dummy"))
            assert raw.hear(skipping=None)[1] == KEEP_ALIVE
            raw.begin(CANCEL)
            assert raw.hear()[2] == b"\x2d"
            logind.update(session, LockedHint=False)
            biod.status()
            assert raw.status(PROBE) == 0

    def test_biod_uhids_own_user_may_relay_and_do_nothing_else_of_roots(self, logind, biod):
        sandbox.run("systemd-sysusers", sandbox.PROJECT / "packaging/systemd/biod.sysusers")
        biod.ctl("passkey", "enable", by="alice")
        logind.add_session("alice")
        with self.helper(biod, "biod-uhid") as helper:
            assert self.owner(helper) == "alice"
        with self.helper(biod, "biod-drivers") as helper:
            assert helper.recv(64) == b""
        for command in ("audit", "verify"), ("status", "--user", "alice"):
            assert "Only root" in biod.ctl(*command, by="biod-uhid", expect=1).stderr

    def test_no_ordinary_user_may_relay(self, logind, biod):
        biod.ctl("passkey", "enable", by="alice")
        logind.add_session("alice")
        with self.helper(biod, "bob") as helper:
            assert helper.recv(64) == b""
