"""Where biodctl asks, and what it says that it is for."""

import pytest
from support.ctap import Key, Site


@pytest.fixture
def keeper(biod):
    biod.set_passcode()
    biod.ctl("secret", "set", "mail", by="alice", input="hunter2")
    return biod


@pytest.mark.parametrize("method", ["", "--with finger", "--with passcode"])
def test_every_prompt_names_the_action(keeper, method):
    keeper.ctl("key", "create", "app", by="alice")
    commands = {
        "biodctl secret get mail": "read the secret mail",
        "echo new | biodctl secret set mail": "replace the secret mail",
        "biodctl secret delete mail": "delete the secret mail",
        "biodctl sign --audience shop nonce": "sign in to shop with the key device",
        "biodctl key delete app": "delete the key app",
    }
    for command, action in commands.items():
        terminal = keeper.on_terminal(f"{command} {method}; echo status $?")
        terminal.expect(rf"\[{action}\] \w+[^\n]*: ")
        keeper.reader.touch("one") if "finger" in method else terminal.sendline("271828")
        terminal.expect("status 0")
        keeper.reader.wait_until_closed()


def test_a_scripts_input_is_never_tried_as_a_passcode(make_daemon):
    daemon = make_daemon().start()
    daemon.set_passcode()
    daemon.ctl("secret", "set", "mail", by="alice", input="hunter2")
    refused = daemon.ctl("secret", "get", "mail", by="alice", input="111112\n271828\n", expect=1)
    assert "--with passcode" in refused.stderr and "invalid_passcode" not in daemon.events()
    loop = 'printf "111112\\n111113\\n" | while read n; do echo "$n $(biodctl secret get mail)"; done'
    terminal = daemon.on_terminal(loop)
    for number in "111112", "111113":
        terminal.expect("Passcode or password: ")
        terminal.sendline("271828")
        terminal.expect(f"{number} hunter2")


def test_under_a_tool_that_captures_its_errors_it_asks_at_the_terminal(keeper):
    terminal = keeper.on_terminal('all=$(biodctl secret get mail 2>&1 </dev/null); echo "got <$all>"')
    terminal.expect("Swipe your.*Finger, passcode or password: ")
    keeper.reader.touch("one")
    terminal.expect("got <hunter2>")


def test_listing_passkeys_takes_presence(biod):
    key = Key(biod)
    Site(key).register()
    key.device.close()
    refused = biod.ctl("passkey", "list", by="alice", touches=["stranger"] * 3, expect=1)
    assert "example" not in refused.stdout + refused.stderr
    assert "example" in biod.ctl("passkey", "list", by="alice", touches=["one"]).stdout
