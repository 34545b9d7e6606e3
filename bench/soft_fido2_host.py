"""Runs PyPI's soft-fido2, with a socket on standard input in place of /dev/uhid, and with no tray icon.

Its argument is the socket of fprintd's virtual reader, which it touches once it listens for the result.
"""

import queue
import socket
import sys
import threading
from unittest import mock

from soft_fido2.key_pair import KeyUtils
from soft_fido2.platform.message_queues import MessageQueue, PlatformKeyResponse
from soft_fido2.platform.nix.fprint_device import FprintDevice
from soft_fido2.platform.passkey_device import CTAPHIDevice


def give_key(key):
    """The tray does this. Without it each request would wait 0.1 s, and then read the key from a file."""
    while request := MessageQueue.platform_key_requests.get():
        MessageQueue.platform_key_responses.put(PlatformKeyResponse(request.request_id, key))


def touch_and_wait(device, timeout, wait=FprintDevice._poll_for_verify_result):
    with socket.socket(socket.AF_UNIX) as reader:
        reader.connect(sys.argv[1])
        reader.sendall(b"SCAN one")
    wait(device, timeout)


FprintDevice._poll_for_verify_result = touch_and_wait
KeyUtils.create_platform_key()
threading.Thread(target=give_key, args=[KeyUtils._get_platform_kp()], daemon=True).start()
MessageQueue.notify_sysapp = queue.Queue()  # Its notices, which nobody reads.
with mock.patch("os.open", return_value=0):
    CTAPHIDevice("standard input").run()
