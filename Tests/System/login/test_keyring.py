"""What the keyrings' modules get after a login by finger or passcode."""

from pathlib import Path

import pytest
from support import pam, sandbox
from support.waiting import eventually

PASSWORD = sandbox.PASSWORDS["alice"]


def choose(biod, opening, password=PASSWORD, **options):
    return biod.ctl("keyring", "set", opening, by="alice", input=password + "\n", **options)


def handed(biod, answer="", service="greetd", by=None):
    """Logs in, by finger if `answer` is empty, with a host that gives that answer to every prompt.

    Returns what a later module got. It is pam_exec, which asks if there is no password, as pam_kwallet5 does.
    """
    seen = biod.folder / "seen"
    seen.write_text("")
    seen.chmod(0o666)
    stack = (
        pam.above_unix(biod, "mode=prompt")
        + f"auth optional pam_exec.so quiet expose_authtok /bin/tee {seen}\n"
    )
    login = pam.Login(biod, stack, service, by=by).type(answer).type(answer)
    if not answer:
        login.expect("prompt").expect("info", "finger")
        biod.reader.touch("one")
    assert login.result() == pam.SUCCESS
    return seen.read_text().rstrip("\0")


@pytest.fixture
def change_password(biod):
    def change(password, through_pam):
        service = Path("/etc/pam.d/chpasswd")
        original = service.read_text()
        line = f"password optional {pam.module(biod)}\n" if through_pam else ""
        service.write_text("password required pam_unix.so sha512\n" + line)
        sandbox.run("chpasswd", input=f"alice:{password}", text=True)
        service.write_text(original)

    yield change
    change(PASSWORD, through_pam=False)


@pytest.mark.parametrize("answer", ["", "271828"])
def test_by_default_a_keyring_gets_nothing_and_never_the_passcode(biod, answer):
    biod.set_passcode()
    assert (biod.status()["keyring"], handed(biod, answer)) == ("off", "")


def test_kwallet_does_not_ask_where_nobody_can_answer(biod):
    kwallet = next(sandbox.UNPACKED.glob("**/security/pam_kwallet5.so"))
    login = pam.Login(biod, pam.alone(biod) + f"auth optional {kwallet}\n", "kde-fingerprint").expect("info")
    login.type("")
    biod.reader.touch("one")
    assert (login.result(), len(login.lines)) == (pam.SUCCESS, 1)


@pytest.mark.parametrize("answer", ["", "271828"])
def test_a_kept_password_goes_to_a_login_service(biod, answer):
    biod.set_passcode()
    choose(biod, " Finger")
    assert handed(biod, answer) == PASSWORD
    assert biod.events().count("keyring_opened") == 1
    assert not any(PASSWORD.encode() in content for content in biod.files().values())


@pytest.mark.parametrize("options", [{"service": "sudo"}, {"service": "i3lock"}, {"by": "alice"}], ids=str)
def test_and_to_nobody_else(biod, options):
    choose(biod, "finger")
    assert handed(biod, **options) == ""


def test_only_the_right_password_is_kept_and_off_drops_it(biod):
    choose(biod, "finger", "wrong", expect=1)
    biod.ctl("keyring", "set", "finger", "--user", "alice", expect=1)
    assert "finger, password or off" in choose(biod, "always", expect=2).stderr
    assert handed(biod) == ""
    choose(biod, "finger")
    choose(biod, "off")
    assert (handed(biod), biod.sql("SELECT * FROM sealed WHERE kind = 'keyring'")) == ("", [])


def test_the_kept_password_follows_a_change(biod, change_password):
    choose(biod, "finger")
    change_password("another horse", through_pam=True)
    assert handed(biod) == "another horse"


def test_a_change_that_biod_did_not_see_is_learned_at_the_next_password_login(biod, change_password):
    choose(biod, "finger")
    change_password("another horse", through_pam=False)
    assert handed(biod) == ""
    assert "keyring set finger" in str(biod.status()["findings"])
    handed(biod, "another horse")
    eventually(lambda: "keyring" not in str(biod.status()["findings"]))
    assert handed(biod) == "another horse"


def test_the_kept_password_does_not_end_the_passcodes_lockout(biod):
    biod.set_passcode()
    choose(biod, "finger")
    for _ in range(5):
        biod.ctl("verify", "--with", "passcode", by="alice", input="999000\n", expect=1)
    assert handed(biod) == PASSWORD
    # Checks of one user's password take turns, so by the end of this one any earlier one has ended.
    biod.ctl("verify", "--with", "password", by="alice", input="wrong\n", expect=1)
    assert "Too many" in biod.status()["passcodeObstacle"]


def test_with_password_only_the_first_login_takes_it(make_desktop, make_daemon):
    desktop = make_desktop(logind=True)
    biod = desktop.attach(make_daemon("device")).start()
    roots = desktop.logind.add_session("root")
    biod.enroll()
    choose(biod, "password")
    login = pam.Login(biod, pam.alone(biod), "gdm-fingerprint")
    assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])
    desktop.logind.update(roots, Active=False)
    desktop.logind.add_session("alice")
    assert handed(biod) == ""


@pytest.mark.parametrize("answer, opening", [("", "off"), ("3", "finger")])
def test_the_first_enrolment_offers_the_choice_and_says_what_it_costs(fresh, answer, opening):
    terminal = fresh.on_terminal("biodctl enroll && echo done")
    terminal.expect("Password for alice: ")
    terminal.sendline(PASSWORD)
    for _ in range(6):
        fresh.reader.touch("one")
    terminal.expect("without disk encryption")
    terminal.expect("Choose 1 to 3")
    terminal.sendline(answer)
    if answer:
        terminal.expect("Password for alice: ")
        terminal.sendline(PASSWORD)
    terminal.expect("Turn passkeys on")
    terminal.sendline("")
    terminal.expect("done")
    assert fresh.status()["keyring"] == opening
