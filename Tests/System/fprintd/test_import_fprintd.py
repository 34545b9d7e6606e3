"""Bringing over the prints that fprintd kept."""

import random
import re
import shutil

import pytest
from gi.repository import GLib
from support import pam, sandbox
from support.daemon import Daemon
from support.desktop import finger_login

RIGHT_INDEX = "virtual_device/0/7"


def fprintd_print(user, finger, finger_id=None, minutiae=None, features=None):
    """A print for the virtual reader as libfprint serializes it: a chip's reference, minutiae or features."""
    if features:
        kind, data = 3, GLib.Variant("(a(ay))", ([(features,)],))
    elif minutiae:
        kind, data = 2, GLib.Variant("(a(aiaiai))", (minutiae,))
    else:
        kind, data = 1, GLib.Variant("v", GLib.Variant("s", finger_id))
    fields = kind, "virtual_device", "0", False, finger, user, None, 738000, {}, data
    return b"FP3" + GLib.Variant("(issbymsmsia{sv}v)", fields).get_data_as_bytes().get_data()


@pytest.fixture
def store(folder):
    """Writes files into a store of fprintd's, and returns its folder."""

    def write(files):
        for name, content in files.items():
            path = folder / "fprint" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return folder / "fprint"

    return write


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_what_the_drivers_user_could_have_put_in_fprintds_folder_is_nobodys_print(fresh, store):
    folder = store(
        {f"{user}/{RIGHT_INDEX}": fprintd_print(user, 7, "one") for user in ("alice", "bob", "root")}
    )
    shutil.chown(folder / "root", "nobody")
    (folder / "bob").rename(folder.parent / "elsewhere")
    (folder / "bob").symlink_to(folder.parent / "elsewhere")
    assert fresh.json("import-fprintd", folder)["imported"] == ["alice right-index-finger"]
    shutil.copytree(folder, sandbox.FPRINTD_PRINTS, symlinks=True, dirs_exist_ok=True)
    try:
        shutil.chown(sandbox.FPRINTD_PRINTS / "root", "nobody")
        assert fresh.json("remove-fprintd-prints", "--yes") == {"users": ["alice"]}
    finally:
        (sandbox.FPRINTD_PRINTS / "bob").unlink()
        shutil.rmtree(sandbox.FPRINTD_PRINTS / "root")


def test_importing_is_repeatable_and_leaves_the_originals(fresh, store):
    folder = store(
        {
            f"alice/{RIGHT_INDEX}": fprintd_print("alice", 7, "one"),
            "bob/virtual_device/0/a": fprintd_print("bob", 10, "two"),
        }
    )
    before, names = contents(folder), ["alice right-index-finger", "bob right-little-finger"]
    nothing = {"imported": [], "present": [], "damaged": [], "declined": []}
    assert fresh.json("import-fprintd", folder) == nothing | {"imported": names}
    assert fresh.json("import-fprintd", folder) == nothing | {"present": names}
    assert contents(folder) == before
    assert finger_login(fresh) == finger_login(fresh, touch="two", user="bob") == pam.SUCCESS


def test_a_finger_enrolled_since_is_not_replaced(biod, store):
    folder = store({f"alice/{RIGHT_INDEX}": fprintd_print("alice", 7, "old")})
    assert biod.json("import-fprintd", folder)["present"] == ["alice right-index-finger"]
    assert finger_login(biod) == pam.SUCCESS


def test_a_print_of_a_megabyte_comes_over(fresh, store):
    files = {f"alice/{RIGHT_INDEX}": fprintd_print("alice", 7, "one")}
    files["alice/virtual_device/0/8"] = fprintd_print("alice", 8, "x" * 1_400_000)
    assert len(fresh.json("import-fprintd", store(files))["imported"]) == 2
    assert finger_login(fresh) == pam.SUCCESS


def test_a_print_of_a_forks_kind_is_left_for_libfprint_to_judge(fresh, store):
    folder = store({f"alice/{RIGHT_INDEX}": fprintd_print("alice", 7, features=b"features")})
    fresh.ctl("import-fprintd", folder, expect=1)
    assert "Invalid print type: 0x3" in fresh.log.read_text()


def test_only_root_imports_and_the_folder_must_exist(fresh, store):
    folder = store({f"alice/{RIGHT_INDEX}": fprintd_print("alice", 7, "one")})
    assert "Only root" in fresh.ctl("import-fprintd", folder, by="alice", expect=1).stderr
    assert "/nowhere is not a folder" in fresh.ctl("import-fprintd", "/nowhere", expect=1).stderr
    assert fresh.status()["fingers"] == []


def test_damaged_and_misplaced_prints_are_reported_and_the_rest_come_over(fresh, store):
    bad = [
        b"",
        b"FP3",
        fprintd_print("alice", 3, "x")[:-9],
        random.Random(1).randbytes(200),
        fprintd_print("bob", 5, "x"),
        fprintd_print("alice", 1, "x"),
    ]
    files = {f"alice/virtual_device/0/{number}": content for number, content in enumerate(bad, 1)}
    folder = store(files | {f"alice/{RIGHT_INDEX}": fprintd_print("alice", 7, "one")})
    result = fresh.ctl("import-fprintd", folder, expect=1)
    assert result.stdout == "Imported alice right-index-finger\n1 imported, 0 already here, 6 damaged.\n"
    assert all(f"Skipped {folder / name}: " in result.stderr for name in files)
    assert "security_alert_tampering" in fresh.events()
    assert (fresh.status()["fingers"], fresh.status("bob")["fingers"]) == (["right-index-finger"], [])


@pytest.mark.parametrize(
    "x, angle, outcome", [(9, -179, "imported"), (9, 2**30, "damaged"), (2**30, 9, "damaged")]
)
def test_minutiae_that_no_scan_could_give_count_as_damage(fresh, store, x, angle, outcome):
    """A wild angle would stall the matcher, and every other login with it."""
    folder = store(
        {f"alice/{RIGHT_INDEX}": fprintd_print("alice", 7, minutiae=[([1, x], [1, 2], [180, angle])])}
    )
    assert len(fresh.json("import-fprintd", folder, expect=int(outcome == "damaged"))[outcome]) == 1


@pytest.mark.parametrize("data", [{"finger_id": "one"}, {"minutiae": [(list(range(30)),) * 3] * 2}])
def test_no_mutation_of_a_print_crashes_the_daemon(fresh, store, data):
    dice, files = random.Random(16), {}
    for number in range(300):
        content = bytearray(fprintd_print(f"u{number}", 7, **data))
        for _ in range(dice.randint(1, 3)):
            place = dice.choice([dice.randrange(len(content)), -dice.randint(2, 30), dice.randrange(60)])
            content[place : place + 1] = dice.randbytes(dice.choice([0, 1, 1, 1, 1, 8]))
        files[f"u{number}/{RIGHT_INDEX}"] = content
    report = fresh.json("import-fprintd", store(files), expect=1)
    assert len(report["imported"]) + len(report["damaged"]) == len(files)


@pytest.mark.parametrize("recording", ["elanmoc", "fpcmoc"])
def test_a_print_imported_for_a_recorded_match_on_chip_reader_logs_in(folder, recording):
    readers = sandbox.SHARED / "readers"
    if not readers.exists():
        pytest.skip("needs the recordings in ../shared/readers")
    originals = shutil.copytree(readers / recording / "fprint", folder / "fprint")
    daemon = Daemon(folder)
    daemon.wrapper = [readers / "replay", readers / recording]
    daemon.environment["FP_DRIVERS_ALLOWLIST"] = recording
    try:
        assert daemon.start().json("import-fprintd", originals)["imported"] == ["root right-index-finger"]
        assert pam.Login(daemon, pam.alone(daemon, "mode=finger"), user="root").result() == pam.SUCCESS
    finally:
        daemon.stop()


def test_the_import_at_boot_skips_a_user_who_would_lose_a_key_and_goes_on(biod, store):
    biod.ctl("key", "create", "bank", "--policy", "finger", by="alice")
    folder = store({f"{user}/virtual_device/0/1": fprintd_print(user, 1, "two") for user in ["alice", "bob"]})
    unit = (sandbox.PROJECT / "packaging/systemd/biod-import.service").read_text()
    [words] = re.findall(r"^ExecStart=\S+ (.*)", unit, re.MULTILINE)
    assert "alice: A new finger makes these unusable" in biod.ctl(*words.split(), folder, expect=1).stderr
    assert [biod.status(user)["fingers"] for user in ["alice", "bob"]] == [
        ["right-index-finger"],
        ["left-thumb"],
    ]
    assert all(key["usable"] for key in biod.json("key", "list", by="alice"))
