"""Fixtures for the account server: its databases, its clock, and one instance or two."""

import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from support.clock import WallClock
from support.postgres import Postgres
from support.providers import IndependentProvider, ScriptedProvider
from support.server import Server


@pytest.fixture(scope="session")
def postgres(private_machine):
    with Postgres("/run") as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """Each engine in turn: the URL of an empty database, or None for SQLite."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None


@pytest.fixture
def clock(folder):
    return WallClock(folder)


@pytest.fixture
def make_server(folder, clock):
    """Makes a server, not yet started, whose date is that of `clock`."""
    made = []

    def make(database=None):
        made.append(Server(folder / f"server{len(made)}", database, clock))
        return made[-1]

    yield make
    for server in made:
        server.stop()


@pytest.fixture
def server(make_server, database):
    """A running server, on each engine in turn."""
    return make_server(database).start()


@pytest.fixture
def plain(make_server):
    """A running server on SQLite, for what does not depend on the engine."""
    return make_server().start()


@pytest.fixture
def pair(make_server, database):
    """Two instances that share a database, a master key and a public URL, which is the first one's."""
    first = make_server(database).start()
    second = make_server(database).configure(f"public-url = {first.url}")
    second.state = first.state
    return first, second.start()


@pytest.fixture(scope="session")
def independent(private_machine, tmp_path_factory):
    yield (provider := IndependentProvider(tmp_path_factory.mktemp("provider")))
    provider.stop()


@pytest.fixture
def scripted():
    yield (provider := ScriptedProvider())
    provider.stop()


@pytest.fixture
def apple(scripted, folder):
    """The settings for `scripted` in Apple's place. Its `developer_key` verifies the client secret."""
    key = ec.generate_private_key(ec.SECP256R1())
    (folder / "AuthKey.p8").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    scripted.developer_key = key.public_key()
    return scripted.settings(
        "apple", f"team-id = TEAM123456\nkey-id = KEY1234567\nkey-file = {folder}/AuthKey.p8"
    )


@pytest.fixture
def home(folder, monkeypatch):
    (state := folder / "xdg").mkdir()
    shutil.chown(state, "alice")
    monkeypatch.setenv("XDG_STATE_HOME", str(state))
    return state


@pytest.fixture
def timed(biod, clock, folder):
    """Makes the commands follow `clock`, as the server does. libfaketime cannot outlast a change of user."""
    settings = " ".join(f"{name}='{value}'" for name, value in clock.environment.items())
    (folder / "biodctl").write_text(f'#!/bin/sh\n{settings} exec {biod.programs}/biodctl "$@"\n')
    (folder / "biodctl").chmod(0o755)
    biod.programs = folder
    return clock
