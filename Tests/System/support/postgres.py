"""A real PostgreSQL of the tests' own. As a program, it runs a command with BIOD_TEST_POSTGRES set."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg2

from . import sandbox


class Postgres:
    def __init__(self, parent=None):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.folder = Path(tempfile.mkdtemp(prefix="biod-postgres-", dir=parent))
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.serial = itertools.count()
        self.run("initdb", "--username=biod", "--auth=trust", "--no-sync", "--encoding=UTF8", "--no-locale")
        self.start()

    def run(self, program, *words):
        command = [*sandbox.as_user(self.user), self.programs / program, "-D", self.folder / "data", *words]
        sandbox.run(*command, cwd="/", stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-c listen_addresses='' -k {self.folder}"
        self.run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def crash(self):
        """Ends it with no checkpoint, so that the next start must recover."""
        self.run("pg_ctl", "stop", "--mode=immediate")

    def url(self, database="postgres"):
        return f"postgresql://biod@/{database}?host={self.folder}"

    def new_database(self):
        name = f"accounts{next(self.serial)}"
        query(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)


def query(url, statement, *values):
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement.replace("?", "%s"), values or None)
        rows = cursor.fetchall() if cursor.description else []
        return [tuple(bytes(cell) if isinstance(cell, memoryview) else cell for cell in row) for row in rows]


if __name__ == "__main__":
    with Postgres() as postgres:
        status = subprocess.call(sys.argv[1:], env=os.environ | {"BIOD_TEST_POSTGRES": postgres.url()})
    sys.exit(status)
