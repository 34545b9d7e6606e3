"""What tests marked `soak` scale by: `make test` runs them briefly, and `make soak` at length."""

import os

SEED = int(os.environ.get("BIOD_SEED", "1"))


def rounds(quick, long):
    return long if os.environ.get("BIOD_SOAK") == "1" else quick
