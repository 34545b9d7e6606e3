"""TLS certificates for the tests' own servers."""

import subprocess

from . import sandbox


def make_certificate(folder, name="tls", host="localhost"):
    """A certificate for loopback that is its own authority, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    sandbox.run(
        *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(),
        *"-nodes -days 2 -subj /CN=localhost".split(),
        *("-addext", f"subjectAltName=IP:127.0.0.1,DNS:{host}", "-out", certificate, "-keyout", key),
        stderr=subprocess.DEVNULL,
    )
    return certificate, key
