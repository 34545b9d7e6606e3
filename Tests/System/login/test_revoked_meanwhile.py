"""A credential that is removed while it is being checked lets nobody in."""

from concurrent.futures import ThreadPoolExecutor

from support.waiting import eventually


def test_a_passcode_removed_while_it_is_hashed(biod):
    def failures():
        return biod.sql("SELECT box FROM sealed WHERE name = 'lockout'")

    def is_removed_in_time():
        biod.set_passcode()
        before = failures()
        with biod.varlink() as alice, biod.varlink() as root, ThreadPoolExecutor() as pool:
            verdict = pool.submit(alice, "Verify", user="alice", proof={"passcode": "271828"})
            # A try is counted just before its hash starts.
            eventually(lambda: failures() != before, "the try to be counted")
            assert "error" not in root("SetPasscode", user="alice")
            refusal = verdict.result().get("error")
        last = [event for event in biod.events() if event in ("login_succeeded", "passcode_removed")][-1]
        assert last == "passcode_removed"
        return refusal

    assert eventually(is_removed_in_time, "a removal to beat the hash") == "org.biod.WrongPasscode"
