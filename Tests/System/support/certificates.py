import subprocess

from . import sandbox


def make_certificate(folder, name="tls"):
    """A certificate for loopback that is its own authority, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    sandbox.run(
        *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(),
        *"-nodes -days 2 -subj /CN=localhost".split(),
        *("-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost", "-out", certificate, "-keyout", key),
        stderr=subprocess.DEVNULL,
    )
    return certificate, key
