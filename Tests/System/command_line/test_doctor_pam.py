"""The doctor reads PAM's files as libpam does."""

import ctypes
import random
import re

import pytest
from support import pam

OURS = "auth [success=2 default=ignore] pam_biod.so\n"
UNIX = "auth [success=1 default=ignore] pam_unix.so\n"
END = "auth requisite pam_deny.so\nauth required pam_permit.so\n"
STOCK = OURS + UNIX + END + "auth optional pam_biod.so mode=unlock\n"
CODE = "auth required pam_oath.so\n"
SUFFICIENT = "auth sufficient pam_biod.so\n"
SERVICES = """sudo login polkit-1 su doas sddm plasmalogin lightdm greetd cosmic-greeter swaylock i3lock
    xscreensaver gtklock cinnamon-screensaver mate-screensaver xfce4-screensaver""".split()


@pytest.mark.parametrize(
    "stack",
    [
        STOCK,
        CODE + STOCK,
        STOCK + CODE,
        SUFFICIENT + "auth sufficient pam_u2f.so\nauth required pam_unix.so\n",
        "auth [success=1 default=ignore] pam_exec.so /usr/bin/lid-is-shut\n" + STOCK,
        "auth sufficient pam_rootok.so\n" + STOCK,
        "AUTH\t[ success = 2 \\\n# between\n  default=ignore ] /lib/security/pam_biod.so # mode=unlock\n"
        + UNIX
        + END,
    ],
)
def test_a_sound_stack_has_nothing_to_fix(stacks, stack):
    (stacks / "sudo").write_text(stack)
    assert pam.diagnosis("sudo") == {}


@pytest.mark.parametrize(
    "stack, message, remedy",
    [
        (OURS.replace("2", "3") + CODE + UNIX + END, "skips the required pam_oath.so", "common-auth:2 above"),
        (
            SUFFICIENT + UNIX + END + CODE,
            "skips the required pam_oath.so",
            ":1 to [success=2 default=ignore]",
        ),
        (
            SUFFICIENT + UNIX + END + "auth [success=1 default=ignore] pam_succeed_if.so user = bob\n" + CODE,
            "skips the required pam_oath.so",
            "[success=2 default=ignore]",
        ),
        (
            SUFFICIENT + UNIX + END + "-auth [success=1 default=ignore] pam_duo.so\n" + END,
            "skips the required pam_duo.so",
            "[success=2 default=ignore]",
        ),
        (UNIX + END, "pam_biod.so is missing", "pam-auth-update --enable biod"),
        ("#" + STOCK, "pam_biod.so is missing", "pam-auth-update"),
        ("auth include common-auth\n" + UNIX, "pam_biod.so is missing", "pam-auth-update"),
        (
            "auth sufficient pam_unix.so\n" + SUFFICIENT,
            "comes after pam_unix.so",
            "above /etc/pam.d/common-auth:1",
        ),
        ("auth [success=2 default=ignore] pam_krb5.so\n" + STOCK, "shifted the jump of pam_krb5.so", ":1 3,"),
        (OURS.replace("2", "1") + UNIX + END, "A finger alone does not pass", "[success=2 default=ignore]"),
        (OURS.replace("2", "9") + UNIX + END, "A finger alone does not pass", "[success=2 default=ignore]"),
        (
            OURS.replace("ignore", "die") + UNIX + END,
            "The password alone does not",
            "[success=2 default=ignore]",
        ),
        (
            SUFFICIENT + "auth required pam_krb5.so\n",
            "pam_krb5.so asks for the password a second",
            "try_first_pass",
        ),
    ],
)
def test_each_fault_is_named_with_its_remedy(stacks, stack, message, remedy):
    (stacks / "common-auth").write_text(stack)
    (stacks / "sudo").write_text("@include common-auth\n")
    [found] = pam.diagnosis("sudo").items()
    assert message in found[0] and remedy in found[1]


def test_pam_unix_takes_the_typed_password_without_try_first_pass(biod):
    biod.set_passcode()
    stack = f"auth sufficient {pam.module(biod, 'mode=passcode')}\nauth required pam_unix.so\n"
    login = pam.Login(biod, stack).expect("prompt").type("correct horse")
    assert login.next() == ("result", pam.SUCCESS)
    login.process.communicate()


def test_sufficient_ends_the_whole_stack_from_an_include_and_not_from_a_substack(stacks):
    (stacks / "shared").write_text(SUFFICIENT + "auth required pam_unix.so\n")
    (stacks / "other").write_text(STOCK)
    for service, how in ("swaylock", "include"), ("i3lock", "include"), ("greetd", "substack"):
        (stacks / service).write_text(f"auth {how} shared\nauth required pam_nologin.so\n")
    assert list(pam.diagnosis()) == [
        "A finger or passcode skips the required pam_nologin.so in the PAM stack of swaylock, i3lock"
    ]


def test_a_stack_for_the_finger_is_compared_with_the_one_beside_it(stacks):
    (stacks / "other").write_text(STOCK)
    (stacks / "gdm-fingerprint").write_text("auth required pam_fprintd.so\n")
    (stacks / "gdm-password").write_text(UNIX + END)
    assert pam.diagnosis() == {}
    (stacks / "gdm-password").write_text(UNIX + END + CODE)
    [(message, remedy)] = pam.diagnosis().items()
    assert "skips the required pam_oath.so" in message and "gdm-password:4" in remedy
    (stacks / "gdm-fingerprint").write_text(CODE + "auth required pam_fprintd.so\n")
    assert pam.diagnosis() == {}


def libpam_passes(service):
    library, handle = ctypes.CDLL("libpam.so.0"), ctypes.c_void_p()
    refuse = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: pam.CONV_ERR)
    conversation = (ctypes.c_void_p * 2)(ctypes.cast(refuse, ctypes.c_void_p), None)
    assert library.pam_start(service.encode(), b"alice", conversation, ctypes.byref(handle)) == pam.SUCCESS
    result = library.pam_authenticate(handle, 0)
    library.pam_end(handle, result)
    return result == pam.SUCCESS


def random_control(rng):
    if rng.random() < 0.5:
        return rng.choice(["required", "Requisite", "sufficient", "optional", "[optional]", "success=ok"])
    results = rng.sample(["success", "auth_err", "ignore", "perm_denied", "default", "default"], 3)
    actions = ["ok", "done", "ignore", "1", "2"] * 6 + ["bad", "die", "reset", "3"] * 3 + ["0", "OK"]
    parts = [result + rng.choice(["=", " = "]) + rng.choice(actions) for result in results]
    return "[" + rng.choice([" ", "\t", " \\\n "]).join(parts) + "]"


def random_files(rng, name, depth=0):
    """The text of a file, and of those that it includes."""
    files, lines = {}, []
    for number in range(rng.randint(1, 4)):
        if depth < 2 and rng.random() < 0.3:
            inner = f"{name}-{number}"
            how = rng.choice(["@include", "auth include", "auth substack", "-auth SUBSTACK"])
            lines.append(f"{how} {inner}")
            if how == "@include" or rng.random() < 0.95:
                files |= random_files(rng, inner, depth + 1)
        else:
            kind = rng.choice(["auth"] * 12 + ["-auth", "Auth", "session", "auht"])
            module = rng.choice(
                ["pam_permit.so"] * 6 + ["pam_deny.so", "pam_env.so"] * 2 + ["pam_permit.so\r", ""]
            )
            lines.append(
                f"{kind} {random_control(rng)} {module}" + rng.choice(["", "", " # x \\", "\n\n# x"])
            )
    return files | {name: "\n".join(lines) + "\n"}


@pytest.mark.parametrize("seed", range(3))
def test_random_stacks_pass_a_finger_just_when_libpam_says_so(stacks, seed):
    """Each stack starts with biod's line, for which libpam gets pam_permit.so: a finger that matched."""
    rng, outcomes = random.Random(seed), []
    (stacks / "other").write_text("auth required pam_deny.so\n")
    for _ in range(20):
        files = {}
        for service in SERVICES:
            files |= random_files(rng, service)
            files[service] = f"auth {random_control(rng)} pam_biod.so\n" + files[service]
        for name, text in files.items():
            (stacks / name).write_text(text)
        failing = [name for message in pam.diagnosis() for name in pam.services_in(message)]
        for service in SERVICES:
            (stacks / service).write_text(files[service].replace("pam_biod", "pam_permit"))
            outcomes.append(libpam_passes(service))
            own = {name: text for name, text in files.items() if re.fullmatch(rf"{service}(-\d)*", name)}
            assert outcomes[-1] == (service not in failing), own
        for name in files:
            (stacks / name).unlink()
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9
