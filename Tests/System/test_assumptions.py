"""Where the bus, logind, libfprint, PAM, OpenSSH, JSON and the compiler do not do what one would assume."""

import base64
import contextlib
import json
import os
import re
import signal
import socket
import struct
import subprocess

import jwt
import pytest
from gi.repository import GLib
from support import pam, sandbox
from support.clock import speed_up
from support.daemon import finish
from support.desktop import FPRINT, LOCK_SCREEN, MATCH, VERIFY, configure, finger_login, named_error
from support.history import replace_audit_log
from support.memory import peak_memory
from support.reader import connect
from support.waiting import eventually

DATA_NOT_FOUND = 7


def seated_desktop(make_desktop):
    desktop = make_desktop(logind=True)
    desktop.logind.put_callers_in(desktop.logind.add_session("alice"))
    return desktop


def enrolled(daemon):
    daemon.start().enroll()
    return daemon


def test_desktops_and_logind_are_served_again_after_the_bus_restarts(make_desktop, make_daemon):
    desktop = seated_desktop(make_desktop)
    daemon = enrolled(desktop.attach(make_daemon("device")))
    descriptors = []
    for _ in range(3):
        desktop.claim().listen()
        desktop.process.kill()
        desktop.stop()
        eventually(lambda: not daemon.reader.is_open(), "the old claim to end")
        assert pam.Login(daemon, pam.alone(daemon, "mode=finger")).result() == pam.AUTHINFO_UNAVAIL
        desktop = seated_desktop(make_desktop)
        eventually(lambda now=desktop: now.connection.has_owner(FPRINT), "biod to join the new bus")
        assert eventually(desktop.logind.inhibitors) == [("sleep", "biod", "delay")]
        assert finger_login(daemon, by="alice") == pam.SUCCESS
        client = desktop.claim()
        assert client.verify(daemon.reader, "one") == "verify-match"
        client.call("Release")
        descriptors.append(len(os.listdir(f"/proc/{daemon.process.pid}/fd")))
    assert descriptors[-1] <= descriptors[0]
    assert daemon.status()["problems"] == []


def test_a_lock_screen_that_asked_under_a_shut_lid_listens_once_it_opens(make_desktop, make_daemon):
    desktop = seated_desktop(make_desktop)
    daemon = enrolled(configure(desktop.attach(make_daemon("device")), LOCK_SCREEN))
    desktop.logind.set_lid(shut=True)
    locker = desktop.lock_screen()
    for _ in range(2):
        locker.call("VerifyStart", "any")
        assert (locker.heard(), locker.properties()["finger-needed"]) == ([], False)
        locker.call("VerifyStop")
        locker.heard()
    locker.call("VerifyStart", "any")
    desktop.logind.set_lid(shut=False)
    assert locker.next() == ("VerifyFingerSelected", "right-index-finger")
    daemon.reader.touch("one")
    assert locker.next() == MATCH


def test_a_finger_left_on_a_chip_does_not_approve_a_request_made_just_after(desktop, make_daemon):
    """F7. The slow clock keeps the second request "just after" on a busy machine."""
    daemon = enrolled(speed_up(desktop.attach(make_daemon("device")), 0.25))
    client = desktop.claim()
    daemon.reader.send("SET_SCAN_TYPE press")
    assert client.verify(daemon.reader, "one") == "verify-match"
    daemon.reader.touch("one")
    assert client.verify(daemon.reader, "stranger") == "verify-no-match"
    assert daemon.events().count("login_succeeded") == 1


def test_a_wrong_finger_left_on_a_chip_is_one_miss(make_daemon):
    daemon = enrolled(speed_up(make_daemon("device"), 0.25))
    asking = daemon.begin("verify", "--with", "finger", by="alice")
    assert "your right index" in asking.stderr.readline()
    daemon.reader.send("SET_SCAN_TYPE press")
    daemon.reader.touch("stranger")
    assert "Not recognised" in asking.stderr.readline()
    daemon.reader.touch("stranger")
    assert "your right index" in asking.stderr.readline()
    daemon.reader.touch("one")
    assert finish(asking).returncode == 0
    assert daemon.events().count("invalid_finger") == 1


@pytest.mark.parametrize("service", ["sudo", "login"])
def test_ctrl_c_ends_a_stack_with_no_second_prompt_and_no_host_that_is_not_setuid(biod, service):
    blocking = ["env", "--block-signal=INT"]
    login = pam.Login(biod, pam.above_unix(biod, "mode=finger"), service, wrapper=blocking).expect(
        "info", "finger"
    )
    login.process.send_signal(signal.SIGINT)
    assert (login.result(), len(login.lines)) == (pam.AUTH_ERR, 1)


def test_a_client_that_never_pauses_does_not_keep_a_scan_from_being_cancelled(biod):
    biod.stop()
    replace_audit_log(biod, [(time, "login_succeeded", "alice") for time in range(500)])
    biod.start()
    asking = biod.begin("verify", "--with", "finger", by="alice")
    assert "finger" in asking.stderr.readline()
    call = json.dumps({"method": "org.biod.ReadAudit", "oneway": True}).encode() + b"\0"
    floods = [connect(biod.runtime / "biod.sock") for _ in range(8)]

    def has_closed():
        for flood in floods:
            with contextlib.suppress(BlockingIOError):
                flood.send(call * 100, socket.MSG_DONTWAIT)
        return not biod.reader.is_open()

    assert not any(has_closed() for _ in range(20))
    asking.kill()
    eventually(has_closed, "the reader to close", interval=0)
    for flood in floods:
        flood.close()
    finish(asking)


def test_calls_that_ask_for_no_reply_do_not_pile_up_behind_polkit(desktop, make_daemon):
    daemon = enrolled(desktop.attach(make_daemon("device")))
    client, question = desktop.client("bob"), GLib.Variant("(s)", [""])
    client.call("ListEnrolledFingers", "alice")  # Once the bus has named it, its calls keep their order.
    desktop.polkit.hold(VERIFY)
    for count in range(300):
        client.bus.call(FPRINT, client.path, f"{FPRINT}.Device", "ListEnrolledFingers", question, None, 0, -1)
        if count % 20 == 0:  # Few enough at once that each is taken in.
            daemon.status()
    with named_error("PermissionDenied"):
        client.call("ListEnrolledFingers", "")
    desktop.polkit.answer()
    assert desktop.client("alice").call("ListEnrolledFingers", "") == ["right-index-finger"]


def test_a_print_that_the_chip_has_lost_is_not_a_wrong_finger(desktop, make_daemon):
    """Synaptics readers say so at once, untouched, and two logins would lock the user out."""
    daemon = enrolled(desktop.attach(make_daemon("device_storage")))
    login = pam.Login(daemon, pam.alone(daemon, "mode=finger")).expect("info", "finger")
    daemon.reader.send(f"ERROR {DATA_NOT_FOUND}")
    assert login.result() == pam.AUTHINFO_UNAVAIL
    asking = daemon.begin("verify", "--with", "finger", by="alice")
    assert "finger" in asking.stderr.readline()
    daemon.reader.send(f"ERROR {DATA_NOT_FOUND}")
    assert "has lost your print" in asking.communicate()[1]
    client = desktop.claim()
    client.listen()
    daemon.reader.send(f"ERROR {DATA_NOT_FOUND}")
    assert client.next() == ("VerifyStatus", "verify-no-match", True)
    client.call("VerifyStop")
    assert "invalid_finger" not in daemon.events()
    # Nor does it stand in the way of another finger, which is first compared with the old ones.
    daemon.reader.send(f"ERROR {DATA_NOT_FOUND}")
    daemon.ctl("enroll", "left-thumb", "--user", "alice", touches=[None] + ["two"] * 6)
    assert finger_login(daemon, touch="two") == pam.SUCCESS


@pytest.mark.parametrize(
    "text", ['","amr":["pwd"],"x":"', "back\\slash\\", "tab\tand\nline", "é/\u2028🙂\x7f"]
)
def test_any_audience_and_nonce_come_back_from_a_statement_as_they_were(biod, text):
    key = jwt.PyJWK(biod.json("key", "show", "device", "--user", "alice")).key
    statement = biod.ctl("sign", "--audience", text, "--user", "alice", text, touches=["one"]).stdout.strip()
    claims = jwt.decode(statement, key, algorithms=["EdDSA"], audience=text)
    assert (claims["nonce"], claims["amr"]) == (text, ["fpt"])
    assert sorted(claims) == ["amr", "aud", "exp", "iat", "nonce"]


def test_a_long_audit_log_is_checked_with_progress_and_in_the_memory_of_a_short_one(fresh):
    peaks = []
    for count in 15_000, 100_000:
        fresh.stop()
        replace_audit_log(fresh, ((time, "login_succeeded", "alice") for time in range(count)))
        checked = fresh.start().ctl("audit", "verify")
        assert f"intact: {count} entries" in checked.stdout
        done = [int(number) for number in re.findall(rf"\[(\d+)/{count}\]", checked.stderr)]
        assert 20 <= len(done) <= 100 and done == sorted(done)
        peaks.append(peak_memory(fresh))
    assert peaks[1] - peaks[0] < 2


@pytest.mark.parametrize("user", [None, "alice"])
def test_a_rare_type_is_found_whole_however_far_apart_its_entries_lie(fresh, user):
    """The log is searched in stretches. Seven entries share each millisecond, so some lie across an edge."""
    rare = [index for index in range(60_000) if index % 41 == 0 and not 15_000 < index < 45_000]
    rare = set(rare) | set(range(9_990, 10_020))
    events = [
        (index // 7, "locked_out" if index in rare else "login_succeeded", "alice" if index % 5 else "bob")
        for index in range(60_000)
    ]
    fresh.stop()
    replace_audit_log(fresh, events)
    found = json.loads(finish(fresh.start().begin("audit", "--type", "locked_out", "--json", by=user)).stdout)
    assert [event["id"] - 1 for event in found] == [i for i in sorted(rare) if user in (None, events[i][2])]


@pytest.mark.parametrize("module", ["pam_missing.so", "pam_debug.so auth=authinfo_unavail"])
def test_a_password_that_pam_cannot_check_is_not_called_wrong(make_daemon, folder, module):
    (folder / "stack").write_text(f"auth required {module}\n")
    daemon = make_daemon("device")
    mounting = f'mount --bind {folder}/stack /etc/pam.d/biod && exec "$@"'
    daemon.wrapper = ["unshare", "--mount", "sh", "-c", mounting, "sh"]
    with enrolled(daemon).varlink() as call:
        reply = call("Verify", user="alice", proof={"password": sandbox.PASSWORDS["alice"]})
    assert reply["error"] == "org.biod.Unavailable" and "/etc/pam.d/biod" in reply["parameters"]["message"]
    assert "invalid_password" not in daemon.events()


def test_the_agent_takes_the_same_sign_requests_as_opensshs(fresh, folder):
    def string(data):
        return struct.pack(">I", len(data)) + data

    def answers(path, public_key, touch=lambda: None):
        """The kind of each reply. One touch serves them all."""
        blob, data, kinds = base64.b64decode(public_key.split()[1]), string(b"\0data"), []
        with eventually(lambda: connect(path)) as agent:
            for body in [
                string(blob) + data + bytes(4),
                string(blob) + data + struct.pack(">I", 4),
                string(blob) + data + bytes(3),
                string(blob) + data,
                string(blob + b"\0") + data + bytes(4),
            ]:
                agent.sendall(string(b"\x0d" + body))
                if not kinds:
                    touch()
                kinds.append(agent.recv(4096)[4])
        return kinds

    with subprocess.Popen(["ssh-agent", "-D", "-a", folder / "theirs"], stdout=subprocess.DEVNULL) as openssh:
        try:
            eventually(lambda: connect(folder / "theirs")).close()
            sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "id")
            sandbox.run(
                "ssh-add", "-q", folder / "id", env=os.environ | {"SSH_AUTH_SOCK": f"{folder}/theirs"}
            )
            theirs = answers(folder / "theirs", (folder / "id.pub").read_text())
        finally:
            openssh.terminate()
    fresh.enroll("root")
    public_key = fresh.ctl("key", "create", "id", "--for", "ssh", "--reuse", "300").stdout
    ours = answers(fresh.runtime / "ssh-agent.sock", public_key, lambda: fresh.reader.touch("one"))
    assert ours == theirs == [14, 14, 5, 5, 5]


def test_the_manuals_sample_for_apps_compiles(tmp_path):
    """Swift 6.3 crashes on some ways of catching a typed error."""
    sample = re.search(r"```swift\n(.*?)```", (sandbox.PROJECT / "docs/apps.md").read_text(), re.DOTALL)[1]
    (tmp_path / "main.swift").write_text('let typedByTheUser = ""\n' + sample)
    folders = [sandbox.PROJECT / ".build/release/Modules", *sandbox.PROJECT.glob("Sources/System/*/C[LS]*")]
    sandbox.run("swiftc", "-c", *(f"-I{folder}" for folder in folders), "main.swift", cwd=tmp_path)
