"""What docs/other-systems.md says to do, done to stacks with the controls of Arch's and Fedora's."""

import re
import subprocess

import pytest
from support import pam, sandbox
from support.waiting import eventually

PAGE = (sandbox.PROJECT / "docs/other-systems.md").read_text()
ARCH = [
    ("required", "faillock", "preauth"),
    ("[success=2 default=ignore]", "systemd_home", ""),
    ("[success=1 default=bad]", "unix", "try_first_pass"),
    ("[default=die]", "faillock", "authfail"),
    ("optional", "permit", ""),
    ("required", "faillock", "authsucc"),
]
# The security key's line is marked with its feature, as in authselect's templates.
FEDORA = [
    ("required", "faillock", "preauth silent"),
    ("sufficient", "fprintd", ""),
    ("required", "u2f", "# with-pam-u2f-2fa"),
    ("sufficient", "unix", ""),
    ("required", "faillock", "authfail"),
    ("required", "deny", ""),
]


def lines(stack):
    return [f"auth {control} pam_{name}.so {arguments}\n" for control, name, arguments in stack]


def arch():
    ours, unlock = re.findall(r"\| `(auth .*)` \|", PAGE)
    stack = lines(ARCH)
    return "".join([stack[0], ours + "\n", *stack[1:], unlock + "\n"])


def custom_fedora(stacks):
    """Runs the page's sed commands, and returns a stack like that of Fedora's login."""
    for name in "system-auth", "password-auth":
        (stacks / name).write_text("".join(lines(FEDORA)))
    (stacks / "postlogin").write_text("session optional pam_umask.so\n")
    subprocess.run(
        ["sh", "-ec", "\n".join(re.findall(r"^sudo (sed .*)", PAGE, re.M))], cwd=stacks, check=True
    )
    return f"auth substack {stacks}/system-auth\nauth include {stacks}/postlogin\n"


@pytest.fixture
def runnable(biod, folder):
    """Points a stack's modules at the test's daemon and tally. bob is the homed user."""
    (folder / "tally").mkdir()
    (folder / "pam_fprintd.so").symlink_to(sandbox.BIN / "pam_biod.so")

    def translate(stack, key="success"):
        for name, module in {
            "biod": pam.module(biod),
            "fprintd": f"{folder}/pam_fprintd.so runtime={biod.runtime}",
            "faillock": f"pam_faillock.so dir={folder}/tally nodelay",
            "unix": "pam_unix.so nodelay",
            "systemd_home": "pam_succeed_if.so quiet user = bob",
            "u2f": "pam_permit.so" if key == "success" else "pam_deny.so",
        }.items():
            stack = stack.replace(f" pam_{name}.so", " " + module)
        return stack

    return translate


def typing(daemon, stack, answer, user="alice"):
    """Gives that answer at every prompt."""
    login = pam.Login(daemon, stack, "login", user=user)
    while (message := login.next())[0] != "result":
        if message[0] == "prompt":
            login.type(answer)
    login.process.communicate()
    return message[1]


def touching(daemon, stack):
    login = pam.Login(daemon, stack, "login")
    while "finger" not in login.next()[1].lower():
        pass
    daemon.reader.touch("one")
    return login.result()


def test_on_arch_a_finger_the_passcode_the_password_and_a_homed_user_log_in(biod, runnable):
    biod.set_passcode()
    stack = runnable(arch())
    assert touching(biod, stack) == pam.SUCCESS
    assert typing(biod, stack, "271828") == pam.SUCCESS
    assert typing(biod, stack, "correct horse") == pam.SUCCESS
    assert typing(biod, stack, "wrong") != pam.SUCCESS
    assert typing(biod, stack, "", user="bob") == pam.SUCCESS


def test_on_arch_a_finger_clears_faillock_and_does_not_open_what_it_has_locked(biod, runnable, folder):
    stack = runnable(arch())
    typing(biod, stack, "wrong")
    assert (folder / "tally/alice").stat().st_size
    assert touching(biod, stack) == pam.SUCCESS
    assert not (folder / "tally/alice").stat().st_size
    for _ in range(3):
        typing(biod, stack, "wrong")
    assert touching(biod, stack) != pam.SUCCESS


def test_the_doctor_leads_from_a_sufficient_line_on_arch_to_the_right_one(biod, runnable, stacks):
    def diagnosis(position):
        stack = lines(ARCH)
        stack.insert(position, "auth sufficient pam_biod.so\n")
        (stacks / "sudo").write_text("".join(stack))
        [found] = pam.diagnosis("sudo").items()
        return found

    message, remedy = diagnosis(2)
    assert typing(biod, runnable((stacks / "sudo").read_text()), "", user="bob") != pam.SUCCESS
    assert "shifted the jump of pam_systemd_home.so" in message and "sudo:3 above it" in remedy
    message, remedy = diagnosis(1)
    assert "skips the required pam_faillock.so" in message and "[success=3 default=ignore]" in remedy
    (stacks / "sudo").write_text(arch())
    assert pam.diagnosis("sudo") == {}


def test_on_fedora_six_digits_do_not_pass_round_the_security_key(biod, runnable):
    biod.set_passcode()
    stack = "".join(lines(FEDORA))
    assert typing(biod, runnable(stack, key="failure"), "271828") != pam.SUCCESS
    assert typing(biod, runnable(stack), "correct horse") == pam.SUCCESS
    assert touching(biod, runnable(stack)) == pam.SUCCESS
    asked = stack.replace("pam_fprintd.so", "pam_fprintd.so mode=prompt")
    assert typing(biod, runnable(asked, key="failure"), "271828") == pam.SUCCESS


def test_on_fedora_the_doctor_names_the_key_that_a_finger_skips(stacks):
    (stacks / "login").write_text("".join(lines(FEDORA)))
    [message] = pam.diagnosis("login")
    assert "skips the required pam_u2f.so" in message
    (stacks / "login").write_text(custom_fedora(stacks))
    assert pam.diagnosis("login") == {}


@pytest.mark.parametrize("key", ["success", "failure"])
def test_fedoras_custom_profile_takes_each_method_only_with_the_key(biod, runnable, stacks, key):
    biod.set_passcode()
    stack = custom_fedora(stacks)
    for path in stacks / "system-auth", stacks / "postlogin":
        path.write_text(runnable(path.read_text(), key))
    results = [touching(biod, stack) if key == "success" else None]
    results += [typing(biod, stack, answer) for answer in ("271828", "correct horse")]
    assert [result == pam.SUCCESS for result in results] == [key == "success"] * 3


@pytest.mark.parametrize("system", ["arch", "fedora"])
def test_the_password_ends_a_lockout(biod, runnable, stacks, system):
    stack = runnable(arch()) if system == "arch" else custom_fedora(stacks)
    for path in stacks.iterdir():
        path.write_text(runnable(path.read_text()))
    biod.lock_out()
    assert typing(biod, stack, "correct horse") == pam.SUCCESS
    eventually(lambda: not biod.status()["lockedOut"], "the lockout to end")


@pytest.mark.parametrize("system", ["arch", "fedora"])
def test_the_keyrings_password_follows_a_change(biod, runnable, stacks, system):
    biod.ctl("keyring", "set", "finger", by="alice", input="correct horse\n")
    if system == "arch":
        [ours] = re.findall(r"\| `(password .*)` \|", PAGE)
        stack = f"password required pam_unix.so sha512\n{ours}\n"
    else:
        custom_fedora(stacks)
        (stacks / "system-auth").write_text("password sufficient pam_unix.so sha512\n")
        (stacks / "postlogin").write_text(runnable((stacks / "postlogin").read_text()))
        stack = "password substack system-auth\npassword substack postlogin\n"
    (stacks / "chpasswd").write_text(runnable(stack))
    try:
        sandbox.run("chpasswd", input="alice:another horse", text=True)
        assert "keyring" not in str(biod.status()["findings"])
    finally:
        sandbox.run("chpasswd", "--crypt-method", "SHA512", input="alice:correct horse", text=True)
    assert "keyring" in str(biod.status()["findings"])
