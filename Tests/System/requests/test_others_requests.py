"""biodctl looks for a request in its user's own list first, so these go to the daemon directly."""

from support import pam, sandbox


def test_one_user_can_neither_deny_nor_approve_anothers_request(biod):
    login = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info", "finger")
    with biod.varlink() as call:
        [request] = call("ListRequests", user="alice")["parameters"]["requests"]
        proof = {"password": sandbox.PASSWORDS["bob"]}
        assert call("Deny", user="bob", id=request["id"]).get("error") == "org.biod.NotFound"
        assert call("Approve", user="bob", id=request["id"], proof=proof).get("error") == "org.biod.NotFound"
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS
