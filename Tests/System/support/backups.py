"""A user with one of everything, and a backup of that."""

PHRASE = "caf\u00e9 otter quince lantern\n"


def fill(daemon, user="alice"):
    daemon.enroll(user)
    daemon.set_passcode(user)
    daemon.ctl("key", "create", "github", "--for", "ssh", by=user)
    daemon.ctl("secret", "set", "vault", "--policy", "finger", by=user, input="hunter2")
    return daemon.json("key", "list", by=user)


def assert_whole(daemon, keys, user="alice"):
    assert daemon.ctl("secret", "get", "vault", by=user, touches=["one"]).stdout == "hunter2"
    daemon.ctl("verify", "--with", "passcode", by=user, input="271828\n")
    assert daemon.json("key", "list", by=user) == keys
    daemon.ctl("audit", "verify")
    assert "security_alert_tampering" not in daemon.events()


def back_up(daemon, *words, **options):
    daemon.ctl("backup", daemon.folder / "backup", *words, input=PHRASE, **options)
    return daemon.folder / "backup"
