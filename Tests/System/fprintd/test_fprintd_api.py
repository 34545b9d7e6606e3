"""net.reactivated.Fprint: one more service onto the same fingers, lockout, queue and audit log."""

import pytest
from support import pam
from support.desktop import ENROLL, FPRINT, MATCH, SET_USERNAME, VERIFY, finger_login, named_error
from support.waiting import eventually


@pytest.fixture
def fresh(desktop, make_daemon):
    return desktop.attach(make_daemon("device")).start()


def test_the_manager_lists_each_reader(desktop, make_daemon):
    desktop.attach(make_daemon("device", "device_storage")).start()
    client, paths = desktop.client("alice"), [f"/net/reactivated/Fprint/Device/{n}" for n in (0, 1)]
    assert client.manager("GetDevices") == paths
    assert client.manager("GetDefaultDevice") == paths[0]


def test_with_no_reader_there_is_no_default_device(desktop, make_daemon):
    desktop.attach(make_daemon()).start()
    assert desktop.client().manager("GetDevices") == []
    with named_error("NoSuchDevice"):
        desktop.client().manager("GetDefaultDevice")


def test_properties_describe_the_reader_and_follow_the_finger(desktop, biod):
    client = desktop.claim()
    assert client.properties() == {
        "name": "Virtual device for debugging",
        "num-enroll-stages": 5,
        "scan-type": "swipe",
        "finger-present": False,
        "finger-needed": False,
    }
    client.changes.clear()
    client.listen()
    eventually(lambda: client.properties()["finger-needed"])
    biod.reader.send("FINGER 1")
    eventually(lambda: client.properties()["finger-present"])
    assert client.changes == [{"finger-needed": True}, {"finger-present": True}]


@pytest.mark.parametrize("kind, stages", [("device", 5), ("device_storage", 6)])
def test_enrolling_takes_as_many_touches_as_announced(desktop, make_daemon, kind, stages):
    daemon = desktop.attach(make_daemon(kind)).start()
    client = desktop.claim()
    assert client.properties()["num-enroll-stages"] == stages
    results = client.enroll(daemon.reader, "left-thumb", "one")
    assert results == ["enroll-stage-passed"] * (stages - 1) + ["enroll-completed"]
    assert client.call("ListEnrolledFingers", "") == daemon.status()["fingers"] == ["left-thumb"]
    daemon.ctl("sign", "--audience", "app", "n", by="alice", touches=["one"])


def test_a_finger_cannot_be_enrolled_under_a_second_name(desktop, make_daemon):
    daemon = desktop.attach(make_daemon("device_storage")).start()
    daemon.enroll()
    assert desktop.claim().enroll(daemon.reader, "left-thumb", "one") == ["enroll-duplicate"]
    assert daemon.status()["fingers"] == ["right-index-finger"]


def test_a_stopped_enrolment_leaves_the_old_print(desktop, biod):
    client = desktop.claim()
    client.call("EnrollStart", "right-index-finger")
    biod.reader.touch("two")
    assert client.next() == ("EnrollStatus", "enroll-stage-passed", False)
    client.call("EnrollStop")
    assert client.heard() == [("EnrollStatus", "enroll-failed", True)]
    assert client.verify(biod.reader, "one") == "verify-match"


def test_verifying_names_the_finger_and_is_audited(desktop, biod):
    client = desktop.claim()
    assert client.verify(biod.reader, "two") == "verify-no-match"
    assert client.listen() == "right-index-finger"
    biod.reader.touch("one")
    assert client.next() == MATCH
    assert biod.events("--user", "alice")[2:] == ["invalid_finger", "login_succeeded"]


def test_bad_scans_are_named_and_are_not_wrong_fingers(desktop, biod):
    client = desktop.claim()
    client.listen()
    for code, name in enumerate(["retry-scan", "swipe-too-short", "finger-not-centered", "remove-and-retry"]):
        for _ in range(2):
            biod.reader.send(f"RETRY {code}")
            assert client.next() == ("VerifyStatus", f"verify-{name}", False)
    biod.reader.touch("one")
    assert client.next() == MATCH
    assert "invalid_finger" not in biod.events()


def test_a_wrong_call_gets_fprintds_named_error(desktop, biod):
    def refused(client, error, *calls):
        for call in calls:
            with named_error(error):
                client.call(*call.split(" "))

    needing_a_claim = "Release", "VerifyStart any", "VerifyStop", "EnrollStart left-thumb", "EnrollStop"
    needing_a_claim += "DeleteEnrolledFinger right-index-finger", "DeleteEnrolledFingers2"
    other = desktop.client("bob")
    refused(other, "ClaimDevice", *needing_a_claim)
    refused(other, "NoEnrolledPrints", "ListEnrolledFingers bob", "ListEnrolledFingers no-such-user")
    owner = desktop.claim()
    refused(other, "AlreadyInUse", "Claim bob", "DeleteEnrolledFingers bob", *needing_a_claim)
    refused(owner, "AlreadyInUse", "Claim alice")
    refused(owner, "NoActionInProgress", "VerifyStop", "EnrollStop")
    refused(owner, "InvalidFingername", "EnrollStart any", "EnrollStart toe", "DeleteEnrolledFinger ")
    refused(owner, "NoEnrolledPrints", "VerifyStart left-thumb", "DeleteEnrolledFinger left-thumb")
    owner.listen()
    refused(owner, "AlreadyInUse", "VerifyStart any", "EnrollStart left-thumb", "EnrollStop")
    refused(owner, "AlreadyInUse", "DeleteEnrolledFingers2")
    biod.reader.touch("one")
    assert owner.next() == MATCH


def test_each_way_of_deleting_takes_only_what_it_names(desktop, biod):
    biod.enroll("alice", "left-thumb", "two")
    biod.enroll("bob", "left-thumb", "three")
    client = desktop.claim()
    client.call("DeleteEnrolledFinger", "left-thumb")
    assert biod.status()["fingers"] == ["right-index-finger"]
    client.call("DeleteEnrolledFingers2")
    assert (biod.status()["fingers"], biod.status("bob")["fingers"]) == ([], ["left-thumb"])
    client.call("Release")
    client.call("DeleteEnrolledFingers", "bob")
    assert biod.status("bob")["fingers"] == []
    assert biod.events().count("finger_deleted") == 3


def test_each_call_needs_its_polkit_action(desktop, biod):
    client = desktop.claim()
    for missing, calls in {
        VERIFY: [("VerifyStart", "any"), ("ListEnrolledFingers", "")],
        ENROLL: [
            ("EnrollStart", "left-thumb"),
            ("DeleteEnrolledFinger", "right-index-finger"),
            ("DeleteEnrolledFingers2",),
            ("DeleteEnrolledFingers", "alice"),
        ],
        SET_USERNAME: [("ListEnrolledFingers", "bob"), ("DeleteEnrolledFingers", "bob"), ("Claim", "bob")],
    }.items():
        desktop.polkit.allow(*{VERIFY, ENROLL, SET_USERNAME} - {missing})
        for call in calls:
            with named_error("PermissionDenied", missing):
                client.call(*call)
    assert client.call("ListEnrolledFingers", "alice") == ["right-index-finger"]


def test_without_polkit_even_root_is_refused_and_the_other_services_work(make_desktop, make_daemon):
    desktop = make_desktop(polkit=False)
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    for method in "Claim", "ListEnrolledFingers", "DeleteEnrolledFingers":
        with named_error("PermissionDenied"):
            desktop.client().call(method, "alice")
    daemon.ctl("verify", by="alice", touches=["one"])


def test_polkits_prompt_for_a_change_takes_only_the_password_and_only_that_users(desktop, biod):
    biod.enroll("bob", finger="two")
    biod.set_passcode()
    client = desktop.claim()
    desktop.polkit.hold(ENROLL)
    reply = client.start("DeleteEnrolledFinger", "left-thumb")
    desktop.polkit.wait_until_asked()
    for mode in "finger", "passcode":
        login = pam.Login(biod, pam.alone(biod, f"mode={mode}"), service="polkit-1")
        assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])
    assert finger_login(biod, service="sudo") == pam.SUCCESS
    assert finger_login(biod, service="polkit-1", user="bob", touch="two") == pam.SUCCESS
    desktop.polkit.answer()
    with named_error("NoEnrolledPrints"):
        reply()
    assert finger_login(biod, service="polkit-1") == pam.SUCCESS


def test_a_client_that_leaves_while_polkit_decides_changes_nothing(desktop, biod):
    client = desktop.claim()
    desktop.polkit.hold(ENROLL)
    client.start("DeleteEnrolledFingers2")
    desktop.polkit.wait_until_asked()
    client.close()
    eventually(lambda: not biod.reader.is_open(), "the claim to end")
    desktop.polkit.answer()
    assert desktop.claim().verify(biod.reader, "one") == "verify-match"


def test_nor_does_one_that_has_no_claim(desktop, biod):
    client, watcher = desktop.client("alice"), desktop.client("alice")
    desktop.polkit.hold(ENROLL)
    client.start("DeleteEnrolledFingers", "alice")
    desktop.polkit.wait_until_asked()
    client.close()
    # The bus tells the daemon of the first client's leaving before it passes on this call.
    assert watcher.call("ListEnrolledFingers", "alice")
    desktop.polkit.answer()
    assert desktop.claim().verify(biod.reader, "one") == "verify-match"


def test_wrong_fingers_on_the_bus_and_elsewhere_add_up_to_one_lockout(desktop, biod):
    biod.ctl("verify", "--with", "finger", by="alice", touches=["stranger"] * 3, expect=1)
    client = desktop.claim()
    assert [client.verify(biod.reader, "stranger") for _ in range(2)] == ["verify-no-match"] * 2
    with named_error("PermissionDenied", "locked"):
        client.call("VerifyStart", "any")
    assert pam.Login(biod, pam.alone(biod, "mode=finger")).result() == pam.MAXTRIES
    biod.ctl("unlock", by="alice", input="correct horse\n")
    assert client.verify(biod.reader, "one") == "verify-match"


def test_an_idle_claim_neither_keeps_sudo_from_the_reader_nor_hears_its_match(desktop, biod):
    client = desktop.claim()
    assert finger_login(biod) == pam.SUCCESS
    assert client.heard() == []
    assert client.verify(biod.reader, "one") == "verify-match"


def test_a_hung_verifier_gives_way_and_never_hears_the_next_ones_match(desktop, biod):
    client = desktop.claim()
    client.listen()
    login = pam.Login(biod, pam.alone(biod, "mode=finger"))
    login.expect("info", "in a moment").expect("info", "finger")
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS
    assert client.heard() == [("VerifyStatus", "verify-unknown-error", True)]


def test_a_client_that_leaves_the_bus_lets_go_at_once(desktop, biod):
    client = desktop.claim()
    client.listen()
    client.close()
    eventually(lambda: not biod.reader.is_open(), "the reader to close", patience=5)
    assert desktop.claim().verify(biod.reader, "one") == "verify-match"


def test_biod_takes_the_name_when_fprintd_gives_it_up(desktop, make_daemon):
    rival = desktop.client()
    rival.own(FPRINT)
    daemon = desktop.attach(make_daemon("device")).start()
    assert "fprintd is running" in daemon.status()["problems"][0]
    rival.close()
    eventually(lambda: not daemon.status()["problems"], "the problem to go")
    assert len(desktop.client().manager("GetDevices")) == 1


def test_losing_the_bus_frees_the_reader_for_the_other_services(desktop, biod):
    desktop.claim().listen()
    desktop.process.kill()
    eventually(lambda: not biod.reader.is_open(), "the reader to close", patience=5)
    assert finger_login(biod) == pam.SUCCESS
