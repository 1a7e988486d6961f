"""Loads the engine so that it is a good guest in another program's process."""

import os

# OpenMP's threads spin 300,000 times before they sleep. Where cores are shared, one then spins for about 8 ms
# at each step while the thread that it waits for cannot run. Our OpenMP reads this once, as it is loaded.
_SPINS = "500"
_is_chosen = "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ
if not _is_chosen:
    os.environ["GOMP_SPINCOUNT"] = _SPINS
try:
    from tensoryard import _native
finally:
    if not _is_chosen:
        del os.environ["GOMP_SPINCOUNT"]

VERSION = _native.version

# multiprocessing and most servers fork, and a child would wait for ever for threads that it does not have.
os.register_at_fork(before=_native.prepare_to_fork)
