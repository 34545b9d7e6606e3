"""`biodctl account`, run by alice."""

import json

from .server import EMAIL, NAME, PASSWORD


def account(daemon, *words, typing=(), **options):
    return daemon.ctl(
        "account", *map(str, words), by="alice", input="".join(line + "\n" for line in typing), **options
    )


def register(daemon, server, *words, typing=(PASSWORD,), **options):
    return account(
        daemon,
        "register",
        "--server",
        server.url,
        "--email",
        EMAIL,
        "--name",
        NAME,
        *words,
        typing=typing,
        **options,
    )


def whoami(daemon):
    return json.loads(account(daemon, "whoami", "--json").stdout)


def session_of(daemon):
    return {"accessToken": account(daemon, "token").stdout.strip()}
