"""Moving from SQLite to PostgreSQL."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import psycopg2
import pytest
from support.postgres import query
from support.server import EMAIL, Device
from support.waiting import eventually
from test_audience_tokens import claims, keys, token
from test_released_server_stores import released

MOVE = "move-to-postgresql"


@pytest.fixture
def target(postgres):
    return postgres.new_database()


def aim(server, database):
    server.database = database
    return server.configure()


def tables(url):
    return {name for [name] in query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}


def assert_same(file, url):
    with closing(sqlite3.connect(file)) as source:
        names = {name for [name] in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        assert tables(url) == names | {"biod_version"}
        for name in names:
            rows = source.execute(f'SELECT * FROM "{name}"').fetchall()
            assert set(query(url, f'SELECT * FROM "{name}"')) == set(rows), name


@pytest.fixture
def stopped(plain):
    """With an account, and more than two pages of rows in each kind of key."""
    plain.session = plain.register(password=None)
    plain.stop()
    numbers = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2000)"
    for table, values in [
        ("challenge", "randomblob(32), 'é \"\\' || char(10) || n, (1 << 62) + n"),
        ("sealed", "'filler' || (n % 7), '', 'kind' || (n % 3), n, randomblob(n % 50 + 1)"),
        ("probe", "-n, x''"),
    ]:
        plain.sql(f"{numbers} INSERT INTO {table} SELECT {values} FROM numbers")
    return plain


def test_everything_moves_and_goes_on_working(plain, target, make_server):
    session = plain.register_verified()
    device, jwt = Device(plain, session), token(plain, session)
    link, proof = plain.ask_for_link("link"), device.proof()
    plain.operate("rotate-master-key")
    plain.stop()
    plain.operate("account", "invite", "waiting@example.com")
    audit, before = plain.audit(), (plain.state / "accounts.db").read_bytes()
    assert MOVE in aim(plain, target).operate("--listen", "127.0.0.1:0", expect=2).stderr

    result = plain.operate(MOVE)
    assert (
        "1 account," in result.stdout and "rows copied" in result.stderr and "rows verified" in result.stderr
    )
    aside = plain.state / "before-postgresql"
    assert (aside / "accounts.db").read_bytes() == before and not list(plain.state.glob("accounts.db*"))
    assert_same(aside / "accounts.db", target)
    assert plain.audit() == audit

    plain.start().check(plain.refresh(session))
    assert claims(jwt, keys(plain)) and claims(token(plain, plain.sign_in()), keys(plain))
    plain.call("POST", "sign-in/device", proof)
    plain.call("POST", "sign-in/link", {"token": link})
    plain.mailed_link("waiting@example.com", "join")
    plain.operate("rotate-master-key")
    plain.operate("audit", "verify")
    assert "already" in plain.operate(MOVE).stdout

    # Nothing goes on with the source by mistake, but it is a state folder as it stands.
    plain.stop()
    aim(plain, None).operate("--listen", "127.0.0.1:0", expect=2)
    old = make_server()
    old.state = aside
    assert old.start().check(session)["email"] == EMAIL


def test_an_earlier_format_moves_as_it_is_and_is_upgraded_there(make_server, clock, target):
    server, contents = released(make_server, None, clock)
    aim(server, target).operate(MOVE)
    assert_same(server.state / "before-postgresql/accounts.db", target)
    assert server.audit() == contents["audit"]
    assert server.start().check(server.refresh(contents["sessions"]["live"]))["name"] == "Ada Émile"
    server.operate("audit", "verify")


def test_a_server_that_still_runs_stops_the_move_and_what_a_killed_one_left_in_its_log_moves(plain, target):
    plain.register(password=None)
    assert "Stop it first" in aim(plain, target).operate(MOVE, expect=1).stderr and not tables(target)
    session = plain.stranger()
    plain.kill()
    assert (plain.state / "accounts.db-wal").stat().st_size
    plain.operate(MOVE)
    assert_same(plain.state / "before-postgresql/accounts.db", target)
    plain.start().check(session)


def test_a_target_that_holds_anything_else_is_refused_and_neither_side_changes(
    stopped, postgres, make_server
):
    used, other = postgres.new_database(), postgres.new_database()
    make_server(used).start().stop()
    query(other, "CREATE SCHEMA shop; CREATE TABLE shop.orders (id int)")
    before = (stopped.state / "accounts.db").read_bytes(), query(used, "SELECT * FROM sealed")
    for url in used, other:
        assert "not empty" in aim(stopped, url).operate(MOVE, expect=1).stderr
    assert ((stopped.state / "accounts.db").read_bytes(), query(used, "SELECT * FROM sealed")) == before
    assert not tables(other)


def on_creating(url, table, statement):
    """Has PostgreSQL run a statement for each row that goes into a table which is yet to be made."""
    query(
        url,
        f"""
        CREATE FUNCTION each_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          {statement}; RETURN NEW;
        END $$;
        CREATE FUNCTION attach() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
          IF to_regclass('{table}') IS NOT NULL THEN
            CREATE OR REPLACE TRIGGER added BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION each_row();
          END IF;
        END $$;
        CREATE EVENT TRIGGER attach ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION attach()
        """,
    )


def test_no_one_can_write_during_a_move_and_a_killed_one_is_run_again(stopped, target):
    on_creating(target, "probe", "PERFORM pg_advisory_xact_lock(1)")
    with closing(psycopg2.connect(target)) as holder:
        holder.cursor().execute("SELECT pg_advisory_lock(1)")
        with subprocess.Popen(aim(stopped, target).command(MOVE)) as move:
            eventually(lambda: query(target, "SELECT 1 FROM pg_locks WHERE NOT granted"), "the last table")
            with (
                closing(sqlite3.connect(stopped.state / "accounts.db", timeout=0)) as writer,
                pytest.raises(sqlite3.OperationalError, match="locked"),
            ):
                writer.execute("DELETE FROM session")
            move.kill()
    assert not tables(target)
    later = aim(stopped, None).start().stranger()
    stopped.stop()
    aim(stopped, target).operate(MOVE)
    assert_same(stopped.state / "before-postgresql/accounts.db", target)
    stopped.start().check(later)


def test_a_move_that_was_cut_off_after_its_commit_is_finished_unless_a_side_has_changed(stopped, target):
    aim(stopped, target).operate(MOVE)
    shutil.move(stopped.state / "before-postgresql/accounts.db", stopped.state)
    query(target, "INSERT INTO outbox VALUES ('~', 0, 0)")
    assert "not a copy" in stopped.operate(MOVE, expect=1).stderr
    query(target, "DELETE FROM outbox WHERE name = '~'")
    assert json.loads(stopped.operate(MOVE, "--json").stdout)["rows"]["challenge"] == 2000
    stopped.start().check(stopped.session)


@pytest.mark.parametrize("fault", ["NEW.filler = 'x'", "RETURN NULL"])
def test_a_copy_that_differs_in_one_row_is_undone(stopped, target, fault):
    on_creating(target, "probe", f"IF NEW.id = -700 THEN {fault}; END IF")
    assert "probe differs" in aim(stopped, target).operate(MOVE, expect=3).stderr
    assert not tables(target) and (stopped.state / "accounts.db").exists()


def test_a_row_that_its_index_has_lost_stops_the_move(stopped, target):
    # The index gets the pages of one that has only some of the rows.
    with closing(sqlite3.connect(stopped.state / "accounts.db")) as source:
        source.executescript("""
            CREATE INDEX part ON sealed ("user", uid, kind, name) WHERE name <> '700';
            PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET rootpage = (SELECT rootpage FROM sqlite_master WHERE name = 'part')
              WHERE name = 'sqlite_autoindex_sealed_1';
            DELETE FROM sqlite_master WHERE name = 'part'
            """)
    assert "damaged table, sealed" in aim(stopped, target).operate(MOVE, expect=3).stderr
    assert not tables(target)


def test_what_stands_in_the_way_is_named_before_anything_is_copied(stopped, target, make_server):
    assert "database = postgresql://" in stopped.operate(MOVE, expect=2).stderr
    assert "--state" in make_server(target).operate(MOVE, expect=1).stderr
    stopped.sql("CREATE TABLE _replicator (id)")
    key = stopped.state / "master.key"
    right = key.read_bytes()
    key.write_bytes(bytes(len(right)))
    assert "not the key" in aim(stopped, target).operate(MOVE, expect=3).stderr and not tables(target)
    key.write_bytes(right)
    assert "_replicator is not biod's" in stopped.operate(MOVE).stdout
