"""The daemon's own check of a password, under stacks that ask for more than a password."""

import time

import pytest
from support import pam, sandbox

UNIX = "pam_unix.so\n"
ACCOUNT = "account required pam_unix.so\n"


@pytest.fixture
def oath(folder):
    """The real pam_oath.so, with RFC 4226's test secret for alice."""
    [module] = sandbox.UNPACKED.glob("**/security/pam_oath.so")
    (folder / "oath").write_text(f"HOTP alice - {b'12345678901234567890'.hex()}\n")
    return f"{module} usersfile={folder}/oath\n"


def set_passcode(daemon, password, expect):
    return daemon.ctl("passcode", "set", by="alice", input=f"{password}\n271828\n", expect=expect).stderr


@pytest.mark.parametrize("control", ["required", "requisite"])
@pytest.mark.parametrize("code_first", [False, True])
def test_with_a_one_time_code_it_says_why_it_cannot_check_and_the_remedy_works(
    fresh, password_service, oath, control, code_first
):
    modules = [oath, UNIX] if code_first else [UNIX, oath]
    password_service.write_text("".join(f"auth {control} {module}" for module in modules) + ACCOUNT)
    said = set_passcode(fresh, "correct horse", expect=3)
    assert "could not be checked" in said and "one-time code" in said
    assert "One-time password (OATH)" in fresh.log.read_text()
    assert "invalid_password" not in fresh.events()
    [remedy] = [remedy for message, remedy in pam.diagnosis().items() if "pam_oath.so" in message]
    assert remedy in said
    password_service.write_text(remedy.split(": ")[-1] + "\n" + ACCOUNT)
    assert not any("pam_oath.so" in message for message in pam.diagnosis())
    set_passcode(fresh, "correct horse", expect=0)


def test_faillock_counts_nothing_for_a_code_that_was_not_given(fresh, password_service, oath, folder):
    tally = folder / "tally"
    tally.mkdir()
    password_service.write_text(
        f"auth [success=ok default=1] {UNIX}auth sufficient {oath}"
        f"auth [default=die] pam_faillock.so authfail dir={tally}\n{ACCOUNT}"
    )
    set_passcode(fresh, "correct horse", expect=3)
    assert not list(tally.iterdir())
    set_passcode(fresh, "wrong", expect=1)
    assert (tally / "alice").stat().st_size


def test_a_second_secret_prompt_does_not_get_the_password(fresh, password_service, folder):
    """pam_stress.so prompts for a password whatever came before, and takes any."""
    password_service.write_text(f"auth required {UNIX}auth required pam_stress.so\n{ACCOUNT}")
    assert "could not be checked" in set_passcode(fresh, "correct horse", expect=3)


@pytest.mark.parametrize("fallback", ["pam_stress.so", "pam_debug.so auth=authinfo_unavail"])
def test_a_stack_that_breaks_only_for_wrong_passwords_still_delays_guesses(fresh, password_service, fallback):
    password_service.write_text(f"auth sufficient {UNIX}auth required {fallback}\n{ACCOUNT}")
    start = time.monotonic()
    for guess in "one", "two":
        set_passcode(fresh, guess, expect=3)
    set_passcode(fresh, "correct horse", expect=0)
    assert time.monotonic() - start > 2
    assert "invalid_password" not in fresh.events()


@pytest.mark.parametrize("module", ["pam_missing.so", "pam_debug.so auth=authinfo_unavail"])
def test_a_password_that_pam_cannot_check_is_not_called_wrong(make_daemon, folder, module):
    (folder / "stack").write_text(f"auth required {module}\n")
    daemon = make_daemon("device")
    mounting = f'mount --bind {folder}/stack /etc/pam.d/biod && exec "$@"'
    daemon.wrapper = ["unshare", "--mount", "sh", "-c", mounting, "sh"]
    daemon.start().enroll()
    with daemon.varlink() as call:
        reply = call("Verify", user="alice", proof={"password": sandbox.PASSWORDS["alice"]})
    assert reply["error"] == "org.biod.Unavailable" and "/etc/pam.d/biod" in reply["parameters"]["message"]
    assert "invalid_password" not in daemon.events()
